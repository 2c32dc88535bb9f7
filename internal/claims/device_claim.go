package claims

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/outlook"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// ForDeviceClasses returns a claim that requests one device of each class.
func ForDeviceClasses(names ...string) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{}
	for i, name := range names {
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourcev1.DeviceRequest{
			Name:    fmt.Sprintf("request-%d", i),
			Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: name},
		})
	}
	return claim
}

// resourceClaim describes ResourceClaims.
type resourceClaim struct{ deviceRequests }

func (resourceClaim) API() *kinds.Kind           { return kinds.ResourceClaim }
func (resourceClaim) Judge() engine.Judge        { return engine.ResourceClaims }
func (resourceClaim) Admission() admission.Rules { return admission.ResourceClaims }

func (resourceClaim) Submit(_ context.Context, _ engine.State, request *engine.ClaimRequest) error {
	stored, isUpdate := request.Old.(*resourcev1.ResourceClaim)
	request.Object = forecast.SubmitResourceClaim(request.Object.(*resourcev1.ResourceClaim), stored, request.Namespace)
	if isUpdate {
		request.Old = forecast.SubmitResourceClaim(stored, stored, request.Namespace)
	}
	return nil
}

func (resourceClaim) Outlook(ctx context.Context, stock *outlook.Stock, admitted engine.Object, _ *Question) (outlook.Outlook, error) {
	return stock.Devices(ctx, admitted.(*resourcev1.ResourceClaim))
}

func (resourceClaim) Changes(submitted, admitted engine.Object) []Change {
	return filledInClasses(submitted, admitted, "spec")
}

func (resourceClaim) Offspring(engine.Object) (engine.Object, string) { return nil, "" }

// resourceClaimTemplate describes ResourceClaimTemplates.
type resourceClaimTemplate struct{ deviceRequests }

func (resourceClaimTemplate) API() *kinds.Kind           { return kinds.ResourceClaimTemplate }
func (resourceClaimTemplate) Judge() engine.Judge        { return engine.ResourceClaimTemplates }
func (resourceClaimTemplate) Admission() admission.Rules { return admission.ResourceClaimTemplates }

func (resourceClaimTemplate) Submit(_ context.Context, _ engine.State, request *engine.ClaimRequest) error {
	request.Object = forecast.SubmitTemplate(request.Object.(*resourcev1.ResourceClaimTemplate), request.Namespace)
	if stored, isUpdate := request.Old.(*resourcev1.ResourceClaimTemplate); isUpdate {
		request.Old = forecast.SubmitTemplate(stored, request.Namespace)
	}
	return nil
}

func (resourceClaimTemplate) Outlook(ctx context.Context, stock *outlook.Stock, admitted engine.Object, _ *Question) (outlook.Outlook, error) {
	return stock.Template(ctx, admitted.(*resourcev1.ResourceClaimTemplate))
}

func (resourceClaimTemplate) Changes(submitted, admitted engine.Object) []Change {
	return filledInClasses(submitted, admitted, "spec", "spec")
}

func (resourceClaimTemplate) Offspring(admitted engine.Object) (engine.Object, string) {
	return workload.FromTemplate(admitted.(*resourcev1.ResourceClaimTemplate)), workload.ResourceClaimController
}

// deviceRequests is what the two kinds share.
type deviceRequests struct{}

func (deviceRequests) Review() SingleReview { return deviceClassReview{} }

// Stages leaves an update to Kubernetes, which refuses any change to the requests.
func (deviceRequests) Stages(update bool) engine.Stage {
	if update {
		return engine.Mutate
	}
	return engine.Admit
}

func (deviceRequests) IsSentForMutation(request *engine.ClaimRequest) bool {
	return slices.Contains(classNames(request.Object), "")
}

func (deviceRequests) Classes(claim engine.Object) (*kinds.Kind, []string) {
	return kinds.DeviceClass, sets.List(sets.New(classNames(claim)...).Delete(""))
}

func (deviceRequests) Assume(claim engine.Object, from *memory.Objects, into *reviewv1.Assumptions) {
	names := classNames(claim)
	into.DeviceClasses = addClasses(into.DeviceClasses, from.DeviceClasses, names, slices.Contains(names, ""))
}

func (deviceRequests) MustBeReplaced(written, stored engine.Object) bool {
	return !slices.EqualFunc(classNames(written), classNames(stored), func(a, b string) bool { return !contradict(a, b) })
}

func (deviceRequests) Apply(written, stored engine.Object) (engine.Object, error) {
	return forecast.ApplyDeviceRequests(written, stored), nil
}

func (deviceRequests) AsCreated(stored engine.Object) (engine.Object, string) {
	return stored, workload.ResourceClaimController
}

func classNames(claim engine.Object) (names []string) {
	for reference := range engine.References(claim) {
		names = append(names, *reference.Class)
	}
	return names
}

// filledInClasses takes the path to the ResourceClaim's spec.
func filledInClasses(submitted, admitted engine.Object, spec ...string) (changes []Change) {
	before := classNames(submitted)
	requests := slices.Concat(spec, []string{"devices", "requests"})
	for i, reference := range slices.Collect(engine.References(admitted)) {
		if *reference.Class == before[i] {
			continue
		}
		place := []string{strconv.Itoa(reference.Request), "exactly", "deviceClassName"}
		if reference.Alternative >= 0 {
			place = []string{strconv.Itoa(reference.Request), "firstAvailable", strconv.Itoa(reference.Alternative), "deviceClassName"}
		}
		changes = append(changes, Change{
			Path: slices.Concat(requests, place), Managed: requests, Value: *reference.Class,
			Text: fmt.Sprintf("the deviceClassName of request %s: %s", reference.Name, *reference.Class),
		})
	}
	return changes
}
