package main

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"slices"
	"time"
)

const (
	ccm           = "aws-cloud-controller-manager"
	uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
	// A CCM sends 20 requests a second by default.
	initialisation = 50 * time.Millisecond
)

// clearTaints initialises one Node after another.
func clearTaints(api api) {
	type node struct {
		Metadata metadata
		Spec     struct{ Taints []object }
	}
	isUninitialized := func(taint object) bool { return taint["key"] == uninitialized }
	tainted := make(chan node, 100_000)
	go func() {
		for n := range tainted {
			time.Sleep(initialisation)
			patch := object{"spec": object{"taints": slices.DeleteFunc(n.Spec.Taints, isUninitialized)}}
			api.call("PATCH", "/api/v1/nodes/"+n.Metadata.Name, patch, nil)
		}
	}()
	events := json.NewDecoder(api.send("GET", "/api/v1/nodes?watch=1&resourceVersion=0&timeoutSeconds=3600", nil).Body)
	for {
		var event struct{ Object node }
		if err := events.Decode(&event); err != nil {
			log.Fatal("the watch of Nodes has ended: ", err)
		} else if slices.ContainsFunc(event.Object.Spec.Taints, isUninitialized) {
			tainted <- event.Object
		}
	}
}

// runDaemonSet keeps a pod of the CCM's latest template on each control-plane Node, and renews their Lease.
func runDaemonSet(api api, hosts map[string]*host) {
	const path = "/apis/apps/v1/namespaces/kube-system/daemonsets/" + ccm
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(hosts)), func(h *host) bool { return !h.isControlPlane })
	observed := 0
	for range time.Tick(time.Second) {
		var set struct {
			Metadata metadata
			Spec     struct {
				Template struct{ Metadata, Spec object }
			}
		}
		if !api.call("GET", path, nil, &set) {
			continue
		}
		meta, spec := set.Spec.Template.Metadata, set.Spec.Template.Spec
		owner := object{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": ccm, "uid": set.Metadata.UID, "controller": true}
		for _, h := range nodes {
			meta["name"], meta["ownerReferences"], spec["nodeName"] = ccm+"-"+h.name, []object{owner}, h.name
			if observed == set.Metadata.Generation && api.call("GET", fmt.Sprint("/api/v1/namespaces/kube-system/pods/", meta["name"]), nil, nil) {
				continue
			}
			var pod struct{ Metadata metadata }
			id := fmt.Sprintf("%064x", time.Now().UnixNano())
			api.runPod(meta, spec, spec["containers"].([]any)[0].(object)["name"].(string), id)
			api.call("GET", fmt.Sprint("/api/v1/namespaces/kube-system/pods/", meta["name"]), nil, &pod)
			h.Lock()
			h.pods[pod.Metadata.UID] = id
			h.Unlock()
		}
		observed = set.Metadata.Generation
		status := object{"observedGeneration": observed, "desiredNumberScheduled": len(nodes), "numberReady": len(nodes)}
		api.call("PATCH", path+"/status", object{"status": status}, nil)
		api.renewLease("kube-system", "cloud-controller-manager", nodes[0].name+"_1", now(microseconds))
	}
}
