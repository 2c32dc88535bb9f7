// Package warner tells whoever applies a workload which of its claims would be denied or stay Pending.
package warner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/forecast/makers"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// mostWarnings keeps all of them within the 4,096 characters that kube-apiserver passes on.
const mostWarnings = 5

// namedReplicas is how many replicas' claims are looked up one by one, since any may have been deleted.
const namedReplicas = 10

// Warner forecasts. It is safe for concurrent use.
type Warner struct {
	Responder claims.Responder
	Makers    *makers.Table
}

// inquiry gathers the questions about one workload.
type inquiry struct {
	cluster   state.Cluster
	namespace string
	// freed come first, since the old Pods' quota is there for any of the new ones.
	freed, questions []question
	warnings         []string
}

type question struct {
	claims.Question
	// of is the workload's claim, and from the first of its replicas that the question counts.
	of   *workload.Claim
	from int32
	// exists is set if no request will be made, so that only the outlook matters.
	exists bool
}

// Warnings takes a nil old for a creation. An error means that it cannot tell.
func (w Warner) Warnings(ctx context.Context, caller authenticationv1.UserInfo, object, old engine.Object) ([]string, error) {
	in := &inquiry{cluster: w.Responder.Cluster, namespace: object.GetNamespace()}
	var classesErr error
	classes := workload.ServedBy(func() (all []*resourcev1.DeviceClass) {
		all, classesErr = in.cluster.AllDeviceClasses(ctx)
		return all
	})
	// The server may not read other workloads, so what the object refers to is not forecast.
	written, rollout, err := w.Makers.Rollout(ctx, object, old, makers.NothingElse, classes)
	if err := cmp.Or(err, classesErr); err != nil {
		return nil, err
	}
	for _, freed := range rollout.Freed {
		in.free(freed.Object, freed.Replicas)
	}
	if err := in.addTemplates(ctx, written, rollout.Gained); err != nil {
		return nil, err
	}
	for i := range rollout.Claims {
		if err := in.addClaim(ctx, &rollout.Claims[i]); err != nil {
			return nil, err
		}
	}
	if len(in.questions) > 0 {
		err = in.ask(ctx, w.Responder, caller)
	}
	if left := len(in.warnings) - mostWarnings; left > 0 {
		return append(in.warnings[:mostWarnings], fmt.Sprintf("there are %d more such claims; `kubectl claimcheck check` shows all", left)), err
	}
	return in.warnings, err
}

func (in *inquiry) free(claim engine.Object, count int32) {
	in.freed = append(in.freed, question{Question: claims.Question{Object: claim, Count: count, Freed: true}})
}

// create asks only about policy for a count of 0, since no claim is made yet.
func (in *inquiry) create(c *workload.Claim, from, count int32) {
	q := claims.Question{Object: c.Replica(from), Count: count, Inspection: reviewv1.Inspection{User: c.Controller}}
	q.Extent = reviewv1.Extent{PolicyOnly: count == 0, Outlook: count > 0, Complete: !c.Partial}
	in.questions = append(in.questions, question{Question: q, of: c, from: from})
}

func (in *inquiry) addClaim(ctx context.Context, c *workload.Claim) error {
	if c.Remade {
		in.create(c, 0, max(0, c.Replicas-c.Running))
		return nil
	}
	from := int32(0)
	for ; from < min(c.Replicas-1, namedReplicas); from++ {
		if err := in.addReplicas(ctx, c, from, 1); err != nil {
			return err
		}
	}
	return in.addReplicas(ctx, c, from, c.Replicas-from)
}

func (in *inquiry) addReplicas(ctx context.Context, c *workload.Claim, from, count int32) error {
	first, stored, err := c.Stored(from, count, func(name string) (engine.Object, error) {
		claim, err := in.cluster.VolumeClaim(ctx, in.namespace, name)
		if claim == nil {
			return nil, err
		}
		return claim, nil
	})
	if first != nil {
		updated := c.Update(first)
		q := claims.Question{Object: updated, Old: first, Update: true, Inspection: reviewv1.Inspection{User: c.Controller}}
		q.Extent = reviewv1.Extent{PolicyOnly: updated == first, Outlook: true}
		if updated != first {
			q.Count = stored
		}
		in.questions = append(in.questions, question{q, c, from, updated == first})
	}
	if first == nil || stored < count {
		in.create(c, from+stored, count-stored)
	}
	return err
}

func (in *inquiry) addTemplates(ctx context.Context, w *workload.Workload, gained map[string]int64) error {
	if len(gained) == 0 {
		return nil
	}
	templates, err := in.cluster.Claims(ctx, kinds.ResourceClaimTemplate, in.namespace)
	if err != nil {
		return err
	}
	used := w.ClaimsByTemplate()
	for _, name := range slices.Sorted(maps.Keys(gained)) {
		at := slices.IndexFunc(templates, func(template engine.Object) bool { return template.GetName() == name })
		_, isUsed := used[name]
		if at < 0 && isUsed {
			in.warnings = append(in.warnings, fmt.Sprintf("its Pods %s until the ResourceClaimTemplate %.253q exists", reviewv1.StuckWarning, name))
		}
		if at < 0 {
			continue
		}
		made := w.FromStored(templates[at].(*resourcev1.ResourceClaimTemplate), workload.AtMostInt32(gained[name]))
		if gained[name] < 0 {
			in.free(made.Object, workload.AtMostInt32(-gained[name]))
		}
		if isUsed {
			in.create(&made, 0, made.Replicas)
		}
	}
	return nil
}

func (in *inquiry) ask(ctx context.Context, responder claims.Responder, caller authenticationv1.UserInfo) error {
	in.questions = append(in.freed, in.questions...)
	set := &reviewv1.ClaimSetReview{ObjectMeta: metav1.ObjectMeta{Namespace: in.namespace}}
	for i := range in.questions {
		set.Spec.Items = append(set.Spec.Items, claims.Item(&in.questions[i].Question))
	}
	if err := responder.Respond(ctx, caller, claims.SetReview, set); err != nil {
		return err
	}
	warnedOf := sets.New[*workload.Claim]()
	for i, q := range in.questions {
		answer := claims.AnswerOfItem(set.Status.Items[i])
		if text := answer.Warning(); text != "" && (answer.Allowed || !q.exists) && !q.Freed && !warnedOf.Has(q.of) {
			warnedOf.Insert(q.of)
			in.warnings = append(in.warnings, fmt.Sprintf("%s %.253q %s", kinds.Of(q.Object).Name, q.of.NameOf(q.from+answer.Passed), text))
		}
	}
	return nil
}
