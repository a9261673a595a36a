"""Commands, servers and waiting."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

T = TypeVar("T")


class CommandFailed(Exception):
    pass


def run(*command: str | Path, stdin: str = "", status: int = 0) -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    if result.returncode != status:
        raise CommandFailed(f"{command} exited {result.returncode}\n{result.stdout}\n{result.stderr}")
    return result.stdout


def eventually(what: str, condition: Callable[[], T | None], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.2)
    return value


class Process:
    """A server that lives as long as a `with` block."""

    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log_file = log
        with log.open("w") as output:
            self.child = subprocess.Popen(
                command,
                env={"PATH": os.environ["PATH"], **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.wait()

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def is_running(self) -> bool:
        return self.child.poll() is None

    def until(self, what: str, condition: Callable[[], T | None], seconds: float = 60) -> T:
        """Waits for something that this process is to bring about, and gives up at once if it exits."""

        def look() -> T | None:
            was_running = self.is_running()
            value = condition()
            if not value and not was_running:
                raise CommandFailed(f"{self.log_file.stem} exited while the test waited for {what}")
            return value

        return eventually(what, look, seconds)

    def until_it_logs(self, text: str) -> None:
        self.until(f"{text!r} in the log", lambda: text in self.log())
