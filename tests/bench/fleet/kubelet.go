package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// How long a kubelet takes to report, and a static pod to follow its manifest.
const restartTime = 3 * time.Second

var started = time.Now()

func now(layout string) string { return time.Now().UTC().Format(layout) }

const microseconds = "2006-01-02T15:04:05.000000Z"

func (h *host) startKubelet() {
	flags := strings.Split(h.files[flagsFile], `"`)[1]
	h.start("kubelet", strings.Fields("/usr/bin/kubelet "+ownFlags+" "+flags), "")
}

func (h *host) reportReady() {
	ready := object{"type": "Ready", "status": "True", "lastHeartbeatTime": now(time.RFC3339)}
	h.api.renewLease("kube-node-lease", h.name, h.name, now(microseconds))
	h.api.call("PATCH", "/api/v1/nodes/"+h.name+"/status", object{"status": object{"conditions": []object{ready}}}, nil)
}

func image(program string) string { return "registry.k8s.io/" + program + ":v1.25.3" }

func manifest(program string) string {
	command := strings.Join(strings.Fields(program+" "+inTree+" --bind-address=127.0.0.1"), "\n    - ")
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + program + "\n  namespace: kube-system\nspec:\n  containers:\n" +
		"  - command:\n    - " + command + "\n    image: " + image(program) + "\n    name: " + program + "\n  hostNetwork: true\n"
}

var commandWord = regexp.MustCompile(`(?m)^    - (.*)$`)

func (h *host) startStaticPod(program string) {
	var words []string
	for _, found := range commandWord.FindAllStringSubmatch(h.files[manifests+program+".yaml"], -1) {
		words = append(words, found[1])
	}
	uid, id := fmt.Sprintf("%032x", time.Now().UnixNano()), fmt.Sprintf("%064x", time.Now().UnixNano())
	h.start(program, words, id)
	h.pods[uid] = id
	annotations := object{"kubernetes.io/config.source": "file", "kubernetes.io/config.mirror": uid}
	container := object{"name": program, "image": image(program), "command": words}
	spec := object{"nodeName": h.name, "hostNetwork": true, "containers": []object{container}}
	h.api.runPod(object{"name": program + "-" + h.name, "annotations": annotations}, spec, program, id)
}

func serveKubelets(hosts map[string]*host, keys string) {
	answer := func(writer http.ResponseWriter, request *http.Request) {
		h := hosts[request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String()]
		h.Lock()
		defer h.Unlock()
		switch request.URL.Path {
		case "/debug/pprof/cmdline":
			io.WriteString(writer, strings.Join(h.processes["kubelet"].words, "\x00"))
		case "/configz":
			io.WriteString(writer, `{"kubeletconfig": {}}`)
		case "/pods":
			var pods []object
			for uid := range h.pods {
				pods = append(pods, object{"metadata": object{"uid": uid}})
			}
			json.NewEncoder(writer).Encode(object{"items": pods})
		default:
			http.NotFound(writer, request)
		}
	}
	log.Fatal(http.ListenAndServeTLS(":10250", keys+"/apiserver.crt", keys+"/apiserver.key", http.HandlerFunc(answer)))
}
