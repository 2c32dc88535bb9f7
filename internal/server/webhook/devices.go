package webhook

import (
	"context"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

func (w *webhooks) resourceClaim(ctx context.Context, s stage, r *request[*resourcev1.ResourceClaim]) (answer, error) {
	return w.devices(ctx, s, engine.DeviceRequest{Request: r.forEngine(), Object: r.Object, Old: r.OldObject}, "/spec")
}

func (w *webhooks) resourceClaimTemplate(ctx context.Context, s stage, r *request[*resourcev1.ResourceClaimTemplate]) (answer, error) {
	return w.devices(ctx, s, engine.DeviceRequest{Request: r.forEngine(), Object: r.Object, Old: r.OldObject}, "/spec/spec")
}

func (w *webhooks) devices(ctx context.Context, s stage, r engine.DeviceRequest, specPointer string) (answer, error) {
	result, err := w.Engine.Devices(ctx, s.runs, r)
	a := answer{Verdict: result.Verdict}
	if result.Mutated == nil {
		return a, err
	}
	submitted := slices.Collect(engine.References(r.Object))
	for i, reference := range slices.Collect(engine.References(result.Mutated)) {
		if *reference.Class == *submitted[i].Class {
			continue
		}
		place := "exactly"
		if reference.Alternative >= 0 {
			place = fmt.Sprintf("firstAvailable/%d", reference.Alternative)
		}
		a.patch = append(a.patch, operation{"add", fmt.Sprintf("%s/devices/requests/%d/%s/deviceClassName", specPointer, reference.Request, place), *reference.Class})
	}
	return a, err
}
