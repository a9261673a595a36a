// A stand-in for the CSI sidecars. It runs in their containers, with their arguments and ServiceAccount, and calls a
// real driver. It takes its role from the name that it is started under, and holds no election.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	core "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	translation "k8s.io/csi-translation-lib"
)

type sidecar struct {
	driver     string
	controller csi.ControllerClient
	api        *kubernetes.Clientset
	translator translation.CSITranslator
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func flag(name string) string {
	for _, argument := range os.Args {
		if value, found := strings.CutPrefix(argument, "--"+name+"="); found {
			return value
		}
	}
	return ""
}

func capability(fsType string) *csi.VolumeCapability {
	if fsType == "" {
		fsType = flag("default-fstype")
	}
	return &csi.VolumeCapability{
		AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{FsType: fsType}},
		AccessMode: &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER},
	}
}

// source is that of the volume as the driver knows it.
func (s sidecar) source(volume *core.PersistentVolume) *core.CSIPersistentVolumeSource {
	if volume.Spec.CSI == nil {
		volume = must(s.translator.TranslateInTreePVToCSI(logger, volume))
	}
	return volume.Spec.CSI
}

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	socket := "unix://" + strings.TrimPrefix(flag("csi-address"), "unix://")
	connection := must(grpc.NewClient(socket, grpc.WithTransportCredentials(insecure.NewCredentials())))
	info := must(csi.NewIdentityClient(connection).GetPluginInfo(ctx, &csi.GetPluginInfoRequest{}, grpc.WaitForReady(true)))
	role := filepath.Base(os.Args[0])
	if role == "csi-node-driver-registrar" {
		register(ctx, info.Name)
		return
	}
	config := must(rest.InClusterConfig())
	config.QPS, config.Burst = 50, 50
	s := sidecar{info.Name, csi.NewControllerClient(connection), must(kubernetes.NewForConfig(config)), translation.New()}
	work := map[string][]func(context.Context) error{
		"csi-provisioner": {s.provision, s.deleteReleased},
		"csi-attacher":    {s.attach},
	}
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		for _, sync := range work[role] {
			if err := sync(ctx); err != nil {
				log.Print(err)
			}
		}
	}
}
