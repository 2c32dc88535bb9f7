package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/vmware-tanzu/velero/pkg/plugin/velero"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/check"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
)

// warnOfWorkload logs the claims that a restored workload will make in vain. The restore's own claims exist by now.
func (r *run) warnOfWorkload(ctx context.Context, input *velero.RestoreItemActionExecuteInput, warn func(...any)) error {
	if stored := (&unstructured.Unstructured{Object: input.ItemFromBackup.UnstructuredContent()}); metav1.GetControllerOf(stored) != nil && stored.GetKind() != kinds.StatefulSet.Name {
		return nil
	}
	object := (&unstructured.Unstructured{Object: input.Item.UnstructuredContent()}).DeepCopy()
	object.SetNamespace(r.predictor.Target(object.GetNamespace()))
	encoded, err := json.Marshal(object)
	if err != nil {
		return err
	}
	documents, _ := manifest.Parse("", encoded) // It was just encoded.
	if len(documents) == 0 || !documents[0].MayClaim() {
		return nil
	}
	asker := &check.Asker{Cluster: r.predictor.Cluster, Makers: r.makers}
	checked, err := asker.Manifests(ctx, documents, object.GetNamespace())
	if err != nil {
		return err
	}
	for _, result := range checked.Results {
		if text := result.Warning(); result.Outcome == report.Unknown {
			return result.Err
		} else if text != "" {
			warn(fmt.Sprintf("claimcheck: %s %s/%s of %s %s", result.Kind, result.Namespace, result.Name, result.Owner, text))
		}
	}
	return nil
}
