package doctor

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/claimcheck/claimcheck/internal/ask"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// A webhook's name is SUBJECT.STAGE.claimcheck.dev.
func subjectOf(hook *webhook) string {
	return strings.TrimSuffix(hook.Name, "."+stageOf(hook)+".claimcheck.dev")
}

func stageOf(hook *webhook) string {
	return strings.TrimPrefix(path.Ext(strings.TrimSuffix(hook.Name, ".claimcheck.dev")), ".")
}

func isRollingOut(hook *webhook) bool {
	return slices.ContainsFunc(hook.MatchConditions, func(c admissionregistrationv1.MatchCondition) bool { return c.Name == "roll-out" })
}

// trial is what became of a dry run through one webhook. Both fields are empty if it answered.
type trial struct{ problem, untried string }

// checkWebhooks sends a dry run through each webhook that is in use.
func (e *examination) checkWebhooks(ctx context.Context) error {
	hooks := slices.DeleteFunc(slices.Clone(e.webhooks), func(hook webhook) bool { return len(hook.Rules) == 0 })
	if len(hooks) == 0 {
		e.report.Note("no webhook is registered, so claimcheck enforces nothing; the chart's value is webhooks.enabled")
		return nil
	}
	material, err := e.findMaterial(ctx)
	if err != nil {
		return err
	}
	untried := map[string][]string{}
	for i, tried := range ask.Each(hooks, nil, func(hook webhook) trial { return e.try(ctx, &hook, material) }) {
		name := strings.TrimSuffix(hooks[i].Name, ".claimcheck.dev")
		if tried.untried != "" {
			untried[tried.untried] = append(untried[tried.untried], name)
		} else {
			e.conclude("Webhook", name, tried.problem, e.reachAdvice())
		}
	}
	for _, why := range slices.Sorted(maps.Keys(untried)) {
		e.report.Note("%s", listing("not tried, since "+why, untried[why]))
	}
	return nil
}

func (e *examination) try(ctx context.Context, hook *webhook, m *material) trial {
	probe, lacking := m.probeFor(hook)
	if lacking != "" {
		return trial{untried: lacking}
	}
	heard, config := &listener{expected: reviewv1.ProbeAnswer(stageOf(hook))}, rest.CopyConfig(e.config)
	config.WarningHandlerWithContext = heard
	client, err := dynamic.NewForConfig(config)
	if err == nil {
		err = probe.send(ctx, client)
	}
	switch refusal := fmt.Sprint(err); {
	case heard.answered:
		return trial{}
	case strings.Contains(refusal, "failed calling webhook") && strings.Contains(refusal, ".claimcheck.dev"):
		// The URL has the webhooks' secret in it.
		return trial{problem: secretPath.ReplaceAllString(refusal, "")}
	case err != nil:
		return trial{untried: fmt.Sprintf("the dry run was refused before it (%.200s)", refusal)}
	case isRollingOut(hook):
		return trial{untried: "the roll-out leaves out what was tried"}
	case *hook.FailurePolicy == admissionregistrationv1.Ignore:
		return trial{problem: "it did not answer, and the dry run went on without it"}
	default:
		return trial{problem: "a dry run passed without it, so its rules or selectors have been changed; upgrade the chart to restore them"}
	}
}

var secretPath = regexp.MustCompile(`/\d+-[0-9a-f]{32}`)

// listener hears the warnings of one request.
type listener struct {
	expected string
	answered bool
}

func (l *listener) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	l.answered = l.answered || text == l.expected
}
