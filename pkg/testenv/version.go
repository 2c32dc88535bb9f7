package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// readVersion asks the kube-apiserver in Assets.
func (e *Environment) readVersion(ctx context.Context) error {
	output, err := exec.CommandContext(ctx, filepath.Join(e.Assets, "kube-apiserver"), "--version").Output()
	if err != nil {
		return fmt.Errorf("running kube-apiserver: %w", err)
	}
	parsed, err := version.ParseGeneric(strings.TrimSpace(strings.TrimPrefix(string(output), "Kubernetes ")))
	if err != nil {
		return err
	}
	e.Minor = int(parsed.Minor())
	return nil
}

// DeviceAPIVersion is the newest version of resource.k8s.io that both the control plane and
// claimcheck have. It is empty before Kubernetes 1.33.
func (e *Environment) DeviceAPIVersion() string {
	switch {
	case e.Minor >= 34:
		return "resource.k8s.io/v1"
	case e.Minor == 33:
		return "resource.k8s.io/v1beta2"
	default:
		return ""
	}
}

// optionalFeatures turns on what claimcheck judges, where this Kubernetes has it but leaves it off.
func (e *Environment) optionalFeatures() (gates, apis string) {
	switch {
	case e.Minor >= 34:
		return "", "resource.k8s.io/v1beta1=true,resource.k8s.io/v1beta2=true"
	case e.Minor == 33:
		return "VolumeAttributesClass=true,DynamicResourceAllocation=true,DRAPrioritizedList=true,DRAAdminAccess=true",
			"storage.k8s.io/v1beta1=true,resource.k8s.io/v1beta1=true,resource.k8s.io/v1beta2=true"
	case e.Minor >= 31:
		return "VolumeAttributesClass=true", "storage.k8s.io/v1beta1=true"
	default:
		return "", ""
	}
}
