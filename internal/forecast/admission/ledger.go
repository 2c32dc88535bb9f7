package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

type limit struct {
	quota    string
	resource corev1.ResourceName
}

// ledger has a book for each kind of claim. No limit counts two kinds.
type ledger struct {
	earlier []reviewv1.QuotaUse
	books   map[*meter]*book
}

type book struct {
	// quotas have only the limits that count this kind. Their status includes the admitted claims.
	quotas        []corev1.ResourceQuota
	used, refused map[limit]resource.Quantity
}

func (l *ledger) open(ctx context.Context, c *Chain, m *meter) (*book, error) {
	if l.books[m] != nil {
		return l.books[m], nil
	}
	stored, err := c.cluster.Quotas(ctx, c.namespace.Name)
	if err != nil {
		return nil, fmt.Errorf("reading the ResourceQuotas: %w", err)
	}
	b := &book{used: map[limit]resource.Quantity{}, refused: map[limit]resource.Quantity{}}
	claims := sync.OnceValues(func() ([]engine.Object, error) { return c.cluster.Claims(ctx, m.kind, c.namespace.Name) })
	for _, whole := range stored {
		names := m.MatchingResources(quota.ResourceNames(whole.Spec.Hard))
		if len(names) == 0 {
			continue
		}
		q := corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: whole.Name}}
		q.Spec.Scopes, q.Spec.ScopeSelector = whole.Spec.Scopes, whole.Spec.ScopeSelector
		q.Status.Hard, q.Status.Used = quota.Mask(whole.Spec.Hard, names), quota.Mask(whole.Status.Used, names)
		if err := countUnmeasured(&q, m, claims); err != nil {
			return nil, err
		}
		for name, used := range q.Status.Used {
			b.used[limit{q.Name, name}] = used
		}
		for _, use := range l.earlier {
			if _, limited := q.Status.Hard[use.Resource]; limited && use.Name == q.Name {
				q.Status.Used = quota.Add(q.Status.Used, corev1.ResourceList{use.Resource: use.Added})
				b.refused[limit{q.Name, use.Resource}] = use.Refused
			}
		}
		b.quotas = append(b.quotas, q)
	}
	slices.SortFunc(b.quotas, func(a, b corev1.ResourceQuota) int { return cmp.Compare(a.Name, b.Name) })
	if l.books == nil {
		l.books = map[*meter]*book{}
	}
	l.books[m] = b
	return b, nil
}

// countUnmeasured does for a new limit what the quota controller will do: it adds up the stored claims.
func countUnmeasured(q *corev1.ResourceQuota, m *meter, storedClaims func() ([]engine.Object, error)) error {
	unmeasured := quota.Difference(quota.ResourceNames(q.Status.Hard), quota.ResourceNames(q.Status.Used))
	if len(unmeasured) == 0 {
		return nil
	}
	for _, name := range unmeasured {
		q.Status.Used[name] = resource.Quantity{}
	}
	claims, err := storedClaims()
	for _, claim := range claims {
		usage, usageErr := usageIn(q, m, claim)
		q.Status.Used, err = quota.Add(q.Status.Used, quota.Mask(usage, unmeasured)), cmp.Or(err, usageErr)
	}
	return err
}

// usageIn returns nothing for a claim outside the quota's scopes.
func usageIn(q *corev1.ResourceQuota, m *meter, claim engine.Object) (corev1.ResourceList, error) {
	if claim == nil {
		return nil, nil
	}
	if matches, err := m.Matches(q, claim); !matches {
		return nil, err
	}
	return m.Usage(claim)
}

func (b *book) noteRefused(m *meter, request Request) error {
	for i := range b.quotas {
		q := &b.quotas[i]
		usage, err := usageIn(q, m, request.Object)
		before, beforeErr := usageIn(q, m, request.Old)
		if err := errors.Join(err, beforeErr); err != nil {
			return err
		}
		for name, amount := range quota.Mask(quota.SubtractWithNonNegativeResult(usage, before), quota.ResourceNames(q.Status.Hard)) {
			amount.Add(b.refused[limit{q.Name, name}])
			b.refused[limit{q.Name, name}] = amount
		}
	}
	return nil
}

func (b *book) uses() (uses []reviewv1.QuotaUse) {
	for i := range b.quotas {
		q := &b.quotas[i]
		for name, hard := range q.Status.Hard {
			key := limit{q.Name, name}
			use := reviewv1.QuotaUse{Name: q.Name, Resource: name, Hard: hard, Used: b.used[key], Added: q.Status.Used[name].DeepCopy(), Refused: b.refused[key]}
			use.Added.Sub(use.Used)
			if !use.Added.IsZero() || !use.Refused.IsZero() {
				uses = append(uses, use)
			}
		}
	}
	return uses
}
