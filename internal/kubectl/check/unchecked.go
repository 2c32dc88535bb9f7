package check

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
)

// claimMakers are the custom kinds that are known to make claims, by group.
var claimMakers = map[string][]string{"cdi.kubevirt.io": {"DataVolume"}, "kubevirt.io": {"VirtualMachine"}}

func notChecked(documents []*manifest.Document) (list manifest.Problems) {
	for _, d := range documents {
		var why string
		switch group := d.GroupVersionKind().Group; {
		case slices.Contains(claimMakers[group], d.Kind) || d.IsCustom() && bytes.Contains(d.JSON, []byte(`"volumeClaimTemplate`)):
			why = "its own controller makes claims, which admission will judge"
		case d.Kind == "Template" && bytes.Contains(d.JSON, []byte("Claim")):
			why = "its objects have parameters; check the output of `oc process`"
		case d.Kind == "Kustomization" && group == "kustomize.config.k8s.io":
			why = "it may change the other files; check the output of `kubectl kustomize`"
		default:
			continue
		}
		list = append(list, manifest.Problem{Source: d.Source(), Message: strings.TrimSpace(d.Kind+" "+d.Name) + ": " + why})
	}
	return list
}

// templatesElsewhere names the workloads that get claims from a template which the input lacks.
func templatesElsewhere(objects []manifest.Located) (list manifest.Problems) {
	given := sets.New[types.NamespacedName]()
	for _, located := range objects {
		if kinds.Of(located.Object) == kinds.ResourceClaimTemplate {
			given.Insert(types.NamespacedName{Namespace: located.GetNamespace(), Name: located.GetName()})
		}
	}
	for _, located := range objects {
		for _, name := range slices.Sorted(maps.Keys(workload.ClaimsByTemplate(located.Object))) {
			if !given.Has(types.NamespacedName{Namespace: located.GetNamespace(), Name: name}) {
				list = append(list, manifest.Problem{Source: located.Document.Source(), Message: fmt.Sprintf(
					"%s: its Pods get claims from ResourceClaimTemplate %q, which is not in the input", workload.Describe(located.Object), name)})
			}
		}
	}
	return list
}
