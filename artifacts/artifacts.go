// Package artifacts embeds the manifests that install claimcheck.
package artifacts

import _ "embed"

var (
	// Manifest is the chart, rendered with its defaults.
	//go:embed claimcheck.yaml
	Manifest string

	// TenantCRD is for clusters without Capsule.
	//go:embed tenant-crd.yaml
	TenantCRD string
)
