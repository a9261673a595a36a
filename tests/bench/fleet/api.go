package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
)

const server = "https://198.18.0.11:6443"

type object = map[string]any

type metadata struct {
	Name, UID, ResourceVersion string
	Generation                 int
	Labels                     map[string]string
}

type api struct{ client *http.Client }

func newAPI(keys string) api {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(keys + "/ca.crt")))
	login := must(tls.LoadX509KeyPair(keys+"/apiserver-kubelet-client.crt", keys+"/apiserver-kubelet-client.key"))
	config := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{login}}
	return api{&http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true}}}
}

func (a api) send(method, path string, body any) *http.Response {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, server+path, content))
	request.Header.Set("Content-Type", "application/json")
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return must(a.client.Do(request))
}

// call is false where the object is missing, or has changed meanwhile. Any other refusal ends the benchmark.
func (a api) call(method, path string, body, result any) bool {
	response := a.send(method, path, body)
	defer response.Body.Close()
	answer := must(io.ReadAll(response.Body))
	if slices.Contains([]int{http.StatusNotFound, http.StatusConflict}, response.StatusCode) {
		return false
	} else if response.StatusCode >= 300 {
		log.Fatalf("%s %s: %s", method, path, answer)
	}
	if result != nil {
		must(0, json.Unmarshal(answer, result))
	}
	return true
}

// runPod makes a pod anew, with one container that is ready.
func (a api) runPod(meta, spec object, container, id string) {
	pods := "/api/v1/namespaces/kube-system/pods"
	path := pods + "/" + meta["name"].(string)
	spec["terminationGracePeriodSeconds"] = 0
	a.call("DELETE", path, nil, nil)
	a.call("POST", pods, object{"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec}, nil)
	state := object{"name": container, "ready": true, "restartCount": 0, "containerID": "containerd://" + id}
	a.call("PATCH", path+"/status", object{"status": object{"phase": "Running", "containerStatuses": []object{state}}}, nil)
}

func (a api) renewLease(namespace, name, holder, time string) {
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases"
	lease := object{"metadata": object{"name": name}, "spec": object{"holderIdentity": holder, "renewTime": time}}
	if !a.call("PATCH", leases+"/"+name, lease, nil) {
		a.call("POST", leases, lease, nil)
	}
}
