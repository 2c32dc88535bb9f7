// Package artifacts embeds the manifests that install claimcheck.
package artifacts

import "embed"

var (
	// Manifest is the chart, rendered with its defaults.
	//go:embed claimcheck.yaml
	Manifest string

	// TenantCRD is for clusters without Capsule.
	//go:embed tenant-crd.yaml
	TenantCRD string

	// ClaimPolicyCRD is part of the chart, but not of Manifest.
	//go:embed chart/files/claimpolicy-crd.yaml
	ClaimPolicyCRD string
	// ClaimMakers is the table of what operators claim. The chart reads it too.
	//go:embed chart/files/claim-makers
	ClaimMakers embed.FS
)
