package admission

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Charge is the step after all webhooks. It charges count such claims, one after another, and
// returns how many of them the quotas have room for.
func (c *Chain) Charge(ctx context.Context, rules Rules, request Request, count int32) (admitted int32, _ Refusal, _ error) {
	m := rules.meter()
	book, err := c.ledger.open(ctx, c, m)
	if err != nil {
		return 0, nil, err
	}
	if len(book.quotas) == 0 {
		return count, nil, nil
	}
	attributes := attributesOf(m, request)
	try := func(times int32) ([]corev1.ResourceQuota, error) {
		return resourcequota.CheckRequest(book.quotas, attributes, m.multiplied(times), nil)
	}
	charged, exceeded := try(count)
	if exceeded == nil {
		book.quotas = charged
		return count, nil, nil
	}

	admitted = int32(sort.Search(int(count-1), func(fewer int) bool {
		_, exceeded := try(int32(fewer + 1))
		return exceeded != nil
	}))
	if admitted > 0 {
		book.quotas, _ = try(admitted) // The search has found room for these.
	}
	_, exceeded = try(1)
	_, cause, _ := strings.Cut(exceeded.Error(), "forbidden: ")
	if slices.ContainsFunc(book.uses(), func(use reviewv1.QuotaUse) bool { return !use.Added.IsZero() }) {
		cause += ", counting the claims before this one"
	}
	return admitted, refuse(reviewv1.ReasonQuotaExceeded, "%s; ask for less, delete a claim, or have the quota raised", cause),
		book.noteRefused(m.multiplied(count-admitted), request)
}

// Release gives back what count such claims use.
func (c *Chain) Release(ctx context.Context, rules Rules, claim engine.Object, count int32) error {
	book, err := c.ledger.open(ctx, c, rules.meter())
	if err != nil {
		return err
	}
	for i := range book.quotas {
		q := &book.quotas[i]
		usage, err := usageIn(q, rules.meter().multiplied(count), claim)
		if err != nil {
			return err
		}
		q.Status.Used = quota.Mask(quota.SubtractWithNonNegativeResult(q.Status.Used, usage), quota.ResourceNames(q.Status.Hard))
	}
	return nil
}

func attributesOf(m *meter, request Request) apiadmission.Attributes {
	operation, old := apiadmission.Create, request.Old
	if old != nil {
		// Without a version, the library takes an update for a creation.
		old = old.DeepCopyObject().(engine.Object)
		old.SetResourceVersion("1")
		operation = apiadmission.Update
	}
	return apiadmission.NewAttributesRecord(request.Object, old, m.kind.Best(), "", "claim", schema.GroupVersionResource{Resource: m.kind.Resource}, "", operation, nil, true, nil)
}

// Quotas returns every limit that a claim has counted against, by quota and resource.
func (c *Chain) Quotas() []reviewv1.QuotaUse {
	// What earlier sets have added stays, even if this one has no claim of that kind.
	uses := map[limit]reviewv1.QuotaUse{}
	for _, use := range c.ledger.earlier {
		uses[limit{use.Name, use.Resource}] = use
	}
	for _, book := range c.ledger.books {
		// A book includes what came earlier, and has no entry where all adds up to nothing.
		for counted := range book.used {
			delete(uses, counted)
		}
		for _, use := range book.uses() {
			uses[limit{use.Name, use.Resource}] = use
		}
	}
	return slices.SortedFunc(maps.Values(uses), func(a, b reviewv1.QuotaUse) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Resource, b.Resource))
	})
}
