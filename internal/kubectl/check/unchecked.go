package check

import (
	"bytes"
	"strings"

	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
)

// notChecked lists OpenShift Templates and Kustomizations, which must be rendered first.
func notChecked(documents []*manifest.Document) (list manifest.Problems) {
	for _, d := range documents {
		var why string
		switch group := d.GroupVersionKind().Group; {
		case d.Kind == "Template" && bytes.Contains(d.JSON, []byte("Claim")):
			why = "its objects have parameters; check the output of `oc process`"
		case d.Kind == "Kustomization" && group == "kustomize.config.k8s.io":
			why = "it may change the other files; check its folder with -k"
		default:
			continue
		}
		list = append(list, manifest.Problem{Source: d.Source(), Message: strings.TrimSpace(d.Kind+" "+d.Name) + ": " + why})
	}
	return list
}
