package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"strings"
	"sync"
)

const (
	unit      = "/lib/systemd/system/kubelet.service"
	dropIn    = "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf"
	flagsFile = "/var/lib/kubelet/kubeadm-flags.env"
	manifests = "/etc/kubernetes/manifests/"
	ownFlags  = "--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml"
	inTree    = "--cloud-config=/etc/kubernetes/cloud.conf --cloud-provider=aws"
)

type process struct {
	id        int
	words     []string
	container string
}

type backup struct {
	about, path, original, edited string
	armed                         bool
}

// A host has kubeadm's files, in memory.
type host struct {
	sync.Mutex
	api            api
	name           string
	isControlPlane bool
	files          map[string]string
	backups        []*backup
	// By program.
	processes   map[string]process
	lastProcess int
	// A container's ID, by its pod's UID.
	pods map[string]string
}

// newHosts gives each Node a host, by its address.
func newHosts(api api) map[string]*host {
	var nodes struct {
		Items []struct {
			Metadata metadata
			Status   struct{ Addresses []struct{ Address string } }
		}
	}
	var pods struct {
		Items []struct {
			Metadata metadata
			Spec     struct{ NodeName string }
			Status   struct {
				ContainerStatuses []struct{ ContainerID string }
			}
		}
	}
	api.call("GET", "/api/v1/nodes", nil, &nodes)
	api.call("GET", "/api/v1/pods?resourceVersion=0", nil, &pods)
	hosts, byName := map[string]*host{}, map[string]*host{}
	for _, node := range nodes.Items {
		_, isControlPlane := node.Metadata.Labels["node-role.kubernetes.io/control-plane"]
		h := &host{api: api, name: node.Metadata.Name, isControlPlane: isControlPlane}
		h.boot()
		hosts[node.Status.Addresses[0].Address], byName[h.name] = h, h
	}
	for _, pod := range pods.Items {
		id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		byName[pod.Spec.NodeName].pods[pod.Metadata.UID] = id
	}
	return hosts
}

func (h *host) boot() {
	h.processes, h.pods = map[string]process{}, map[string]string{}
	h.files = map[string]string{
		unit: "[Service]\nExecStart=/usr/bin/kubelet\n",
		dropIn: "[Service]\nEnvironmentFile=-" + flagsFile + "\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\n" +
			"ExecStart=/usr/bin/kubelet " + ownFlags + " $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
		flagsFile:                         `KUBELET_KUBEADM_ARGS="` + inTree + "\"\n",
		"/etc/kubernetes/cloud.conf":      "[Global]\nZone = us-east-1a\nKubernetesClusterID = load\n",
		"/etc/kubernetes/kubelet.conf":    "users:\n- user:\n    client-certificate: /var/lib/kubelet/pki/client.pem\n",
		"/var/lib/kubelet/pki/client.pem": certificate("system:node:" + h.name),
		"/var/lib/kubelet/config.yaml":    "kind: KubeletConfiguration\nstaticPodPath: " + manifests + "\n",
	}
	h.startKubelet()
	if h.isControlPlane {
		for _, program := range []string{"kube-apiserver", "kube-controller-manager"} {
			h.files[manifests+program+".yaml"] = manifest(program)
			h.startStaticPod(program)
		}
	}
}

func (h *host) start(program string, words []string, container string) {
	h.lastProcess++
	h.processes[program] = process{h.lastProcess, words, container}
}

func certificate(name string) string {
	public, private, err := ed25519.GenerateKey(nil)
	must(0, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}}
	template.NotBefore = started
	template.NotAfter = started.AddDate(1, 0, 0)
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
