package manifest

import (
	"fmt"
	"io"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// customKind returns nil for a document that is of no custom kind, or that cannot make claims.
func (d *Document) customKind(table *makers.Table) *kinds.Kind {
	gvk := d.GroupVersionKind()
	// Of Kubernetes' own newer kinds, only the scheduler's groups of Pods make claims.
	if !d.IsCustom() && gvk.Group != schedulingv1.GroupName {
		return nil
	}
	// These speak of classes and claims, and make none.
	if gvk.Group == tenant.SchemeGroupVersion.Group || strings.HasSuffix(gvk.Group, "claimcheck.dev") {
		return nil
	}
	if kind, listed := table.Kind(gvk); listed || d.Mentions(makers.Mentions...) {
		return kind
	}
	return nil
}

// MayClaim spares decoding the many workloads of Kubernetes' own kinds that make no claim.
func (d *Document) MayClaim() bool {
	return d.IsCustom() || d.Kind == kinds.StatefulSet.Name || d.Mentions("claimtemplate", `"ephemeral"`) || workload.MentionsExtendedResource(d.JSON)
}

// AddMaker adds the document, which must be a ClaimMaker, to the table.
func (d *Document) AddMaker(table *makers.Table) (*makers.Maker, Problems) {
	if d.TypeMeta != makers.Type {
		return nil, Problems{{d.Source(), fmt.Sprintf("expected a %s of %s", makers.Type.Kind, makers.Type.APIVersion)}}
	}
	maker := &makers.Maker{}
	problems := d.Decode(maker)
	if len(problems) > 0 {
		return nil, problems
	}
	for _, err := range table.Add(*maker) {
		problems = append(problems, d.problemAt(err.Field, err.Error()))
	}
	return maker, problems
}

// ReadMakers returns the shipped table, with the ClaimMakers of the files added.
func ReadMakers(paths []string, stdin io.Reader) (*makers.Table, error) {
	table := &makers.Table{}
	documents, problems := ReadSome(paths, stdin)
	for _, d := range documents {
		_, failures := d.AddMaker(table)
		problems = append(problems, failures...)
	}
	return table, problems.Err()
}
