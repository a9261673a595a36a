// Stands in for every host of the load benchmark, for their kubelets and for the CCM.
//
//	fleet serve KEYS SOCKET   answers for the Nodes and pods that the API server has
//	fleet -c COMMAND          as sshd starts a login shell: passes the script on standard input to that server
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
)

// The folder of this program is /mnt to sshd.
const socketInLogin = "/mnt/fleet.sock"

func main() {
	switch {
	case len(os.Args) == 4 && os.Args[1] == "serve":
		serve(os.Args[2], os.Args[3])
	case len(os.Args) == 3 && os.Args[1] == "-c":
		login()
	default:
		log.Fatal("expected serve KEYS SOCKET, or -c COMMAND")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The address that ssh has called tells which host this is.
func login() {
	server := must(net.Dial("unix", socketInLogin)).(*net.UnixConn)
	fmt.Fprintln(server, strings.Fields(os.Getenv("SSH_CONNECTION"))[2])
	go func() {
		io.Copy(server, os.Stdin)
		server.CloseWrite()
	}()
	io.Copy(os.Stdout, server)
}

func serve(keys, socket string) {
	api := newAPI(keys)
	hosts := newHosts(api)
	go serveKubelets(hosts, keys)
	go clearTaints(api)
	go runDaemonSet(api, hosts)
	listener := must(net.Listen("unix", socket))
	for {
		login := must(listener.Accept())
		go func() {
			defer login.Close()
			reader := bufio.NewReader(login)
			address := strings.TrimSpace(must(reader.ReadString('\n')))
			hosts[address].converse(reader, login)
		}()
	}
}
