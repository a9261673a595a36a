"""Just enough gRPC and protobuf to answer a kubelet. grpcio refuses the authority that old kubelets send."""

import socket
import threading
from collections.abc import Callable
from pathlib import Path

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded

Handler = Callable[[str, dict[int, bytes]], bytes]


def field(number: int, value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    assert len(data) < 128
    return bytes([number << 3 | 2, len(data)]) + data


def fields(message: bytes) -> dict[int, bytes]:
    """Strings and messages, by number."""
    found, at = {}, 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
            if message[at - 1] < 128:
                return value

    while at < len(message):
        tag, size = varint(), varint()
        if tag & 7 == 2:
            found[tag >> 3], at = message[at : at + size], at + size
    return found


def answer(connection: H2Connection, stream: int, handler: Handler, method: str, body: bytes) -> None:
    connection.send_headers(stream, [(":status", "200"), ("content-type", "application/grpc")])
    try:
        reply = handler(method, fields(body[5:]))
    except Exception as error:
        print(method, error, flush=True)
        connection.send_headers(stream, [("grpc-status", "13")], end_stream=True)
        return
    connection.send_data(stream, b"\0" + len(reply).to_bytes(4, "big") + reply)
    connection.send_headers(stream, [("grpc-status", "0")], end_stream=True)


def converse(peer: socket.socket, handler: Handler) -> None:
    connection = H2Connection(H2Configuration(client_side=False, validate_inbound_headers=False))
    connection.initiate_connection()
    methods, bodies = {}, {}
    with peer:
        while data := peer.recv(65536):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived):
                    methods[event.stream_id] = dict(event.headers)[b":path"].decode().rpartition("/")[2]
                    bodies[event.stream_id] = b""
                elif isinstance(event, DataReceived):
                    bodies[event.stream_id] += event.data
                elif isinstance(event, StreamEnded):
                    answer(connection, event.stream_id, handler, methods[event.stream_id], bodies[event.stream_id])
            peer.sendall(connection.data_to_send())


def serve(path: Path, handler: Handler) -> None:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()

    def accept() -> None:
        while True:
            threading.Thread(target=converse, args=(listener.accept()[0], handler), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
