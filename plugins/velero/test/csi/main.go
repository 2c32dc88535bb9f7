// Command csi is a CSI driver whose volumes and snapshots are folders. It serves one node.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

const driverName = "folders.example.com"

var (
	root   = flag.String("root", "", "the folder for volumes and snapshots")
	socket = flag.String("socket", "", "a socket in the kubelet's plugins_registry")
)

func main() {
	flag.Parse()
	listener, err := (&net.ListenConfig{}).Listen(context.Background(), "unix", *socket)
	if err := errors.Join(err, os.MkdirAll(*root, 0o755)); err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, identity{})
	csi.RegisterControllerServer(server, controller{})
	csi.RegisterNodeServer(server, node{})
	registration.RegisterRegistrationServer(server, identity{})
	log.Fatal(server.Serve(listener))
}

// identity introduces the driver to the sidecars, and to the kubelet.
type identity struct {
	csi.UnimplementedIdentityServer
	registration.UnimplementedRegistrationServer
}

func (identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: driverName, VendorVersion: "1"}, nil
}

func (identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

func (identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	service := &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{{Type: &csi.PluginCapability_Service_{Service: service}}}}, nil
}

func (identity) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: driverName, SupportedVersions: []string{"1.0.0"}}, nil
}

func (identity) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}
