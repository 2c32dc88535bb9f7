package check

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/kubectl/manifest"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Classes judges a claim for each class in the namespace. With no names, it takes all that exist.
func (a *Asker) Classes(ctx context.Context, namespace string, storage, devices []string) (*report.Report, error) {
	var results []report.Result
	for _, named := range []struct {
		kind  *manifest.Kind
		names []string
	}{{manifest.StorageClass, storage}, {manifest.DeviceClass, devices}} {
		if len(storage)+len(devices) == 0 {
			classes, err := a.Cluster.List(ctx, named.kind, "")
			if err != nil {
				return nil, fmt.Errorf("%w; or name the classes with --storage-class and --device-class", err)
			}
			for _, class := range classes {
				named.names = append(named.names, class.GetName())
			}
		}
		for _, name := range named.names {
			results = append(results, report.Result{Kind: named.kind.Name, Name: name})
		}
	}
	return &report.Report{
		Headline: fmt.Sprintf("%s in namespace %s", report.Count(len(results), "class", "classes"), namespace),
		Results: ask.Each(results, a.Progress, func(result report.Result) report.Result {
			answer, err := ask.Review(ctx, a.Cluster, ask.Question{Object: claimFor(&result, namespace), Inspection: a.Subject})
			result.Conclude(answer.Verdict, err)
			return result
		}),
	}, nil
}

func claimFor(class *report.Result, namespace string) engine.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, GenerateName: "claim-"}
	if class.Kind == manifest.StorageClass.Name {
		return &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &class.Name}}
	}
	claim := forecast.ClaimFor([]string{class.Name})
	claim.ObjectMeta = meta
	return claim
}
