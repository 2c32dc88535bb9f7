// Package doctor says whether an installation works, and what to do where it does not. It changes nothing.
package doctor

import (
	"cmp"
	"context"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/ask"
	"github.com/claimcheck/claimcheck/internal/kubectl/report"
	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const installAdvice = "install the chart, or upgrade it: make install IMAGE=REPOSITORY"

// examination is one run. It reads the cluster first, and then goes through the checks.
type examination struct {
	cluster ask.Cluster
	config  *rest.Config
	objects dynamic.Interface
	report  *report.Report

	apiService *apiService
	webhooks   []webhook
	capsule    state.CapsuleWebhooks
	namespaces []engine.Object
	tenants    []engine.Object
}

// Examine needs an administrator's permissions.
func Examine(ctx context.Context, config *rest.Config) (*report.Report, error) {
	cluster, clusterErr := ask.Online(config)
	objects, objectsErr := dynamic.NewForConfig(config)
	if err := cmp.Or(clusterErr, objectsErr); err != nil {
		return nil, err
	}
	e := &examination{cluster: cluster, config: config, objects: objects, report: &report.Report{}}
	if err := e.read(ctx); err != nil {
		return nil, err
	}
	for _, check := range []func(context.Context) error{e.checkAPI, e.checkCertificates, e.checkRules, e.checkWebhooks, e.checkSelectors, e.checkCapsule} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	e.report.Headline = report.Count(len(e.report.Results), "check", "checks")
	return e.report, nil
}

// conclude adds a check's result. It has passed if the problem is empty.
func (e *examination) conclude(kind, name, problem, remedy string) {
	result := report.Result{Kind: kind, Name: name, Outcome: report.Passed}
	if problem != "" {
		result.Outcome, result.Message, result.Fix = report.Failed, problem, remedy
	}
	e.report.Results = append(e.report.Results, result)
}

// listing ends the text with the first of the names. It is empty if there are none.
func listing(text string, names []string) string {
	const mostNames = 5
	if len(names) == 0 {
		return ""
	}
	return text + ": " + report.FirstOf(names, mostNames)
}
