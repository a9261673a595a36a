package main

import (
	"context"
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

type registrar struct{ driver string }

func (r registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{
		Type: registration.CSIPlugin, Name: r.driver, Endpoint: flag("kubelet-registration-path"),
		SupportedVersions: []string{"1.0.0"},
	}, nil
}

// A kubelet tries a failed registration again only for a new socket, so the real registrar exits too.
func (registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	if !status.PluginRegistered {
		log.Fatal(status.Error)
	}
	return &registration.RegistrationStatusResponse{}, nil
}

// The socket goes with its listener, which is what makes the kubelet forget the driver.
func register(ctx context.Context, driver string) {
	socket := "/registration/" + driver + "-reg.sock"
	os.Remove(socket)
	server := grpc.NewServer()
	registration.RegisterRegistrationServer(server, registrar{driver})
	go server.Serve(must(net.Listen("unix", socket)))
	<-ctx.Done()
	server.Stop()
}
