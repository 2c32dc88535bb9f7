package check

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Classes judges a claim for each class in the namespace. With no names, it takes all that exist or,
// for a user who may not list them, those that are allowed.
func (a *Asker) Classes(ctx context.Context, namespace string, storage, devices []string) (*report.Report, error) {
	var results []report.Result
	for _, named := range []struct {
		kind  *kinds.Kind
		names []string
	}{{kinds.StorageClass, storage}, {kinds.DeviceClass, devices}} {
		if len(storage)+len(devices) == 0 {
			classes, err := a.Cluster.List(ctx, named.kind, "")
			if apierrors.IsForbidden(err) {
				return a.allowedClasses(ctx, namespace)
			}
			if err != nil {
				return nil, err
			}
			for _, class := range classes {
				named.names = append(named.names, class.GetName())
			}
		}
		for _, name := range named.names {
			results = append(results, report.Result{Kind: named.kind.Name, Name: name})
		}
	}
	r := &report.Report{
		Headline: fmt.Sprintf("%s in namespace %s", report.Count(len(results), "class", "classes"), namespace),
		Results: ask.Each(results, a.Progress, func(result report.Result) report.Result {
			claim := claimFor(&result, namespace)
			answer, err := ask.Policy(ctx, a.Cluster, claims.Question{Object: claim, Inspection: a.Subject})
			result.Conclude(answer.OnTheNamedClass(claim), err)
			return result
		}),
	}
	if len(r.Results) > 0 && r.Results[0].IsOutsideTenants() {
		r.Note(report.OutsideTenants, namespace)
	}
	return r, nil
}

func claimFor(class *report.Result, namespace string) (claim engine.Object) {
	claim = claims.ForDeviceClasses(class.Name)
	if class.Kind == kinds.StorageClass.Name {
		claim = claims.ForStorageClass(class.Name)
	}
	claim.SetNamespace(namespace)
	claim.SetGenerateName("claim-")
	return claim
}
