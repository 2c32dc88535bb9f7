package cluster

import (
	"context"

	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func keepCapsuleWebhooks(object engine.Object, _ *state.CapsuleWebhooks) *state.CapsuleWebhooks {
	return new(state.CapsuleWebhooksIn(object))
}

// CapsuleWebhooks looks through all webhook configurations.
func (s *State) CapsuleWebhooks(ctx context.Context) (all state.CapsuleWebhooks, _ error) {
	configurations, err := s.Webhooks.readAll(ctx)
	for _, found := range configurations {
		all = all.Or(*found)
	}
	return all, err
}
