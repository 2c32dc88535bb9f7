package admission

import (
	"context"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
)

// The Rules of the two kinds that request devices.
var (
	ResourceClaims         Rules = resourceClaims{}
	ResourceClaimTemplates Rules = resourceClaimTemplates{}
)

type resourceClaims struct{}

func (resourceClaims) meter() *meter { return deviceMeter }

func (resourceClaims) check(_ context.Context, c *Chain, request Request) (Refusal, error) {
	claim := request.Object.(*resourcev1.ResourceClaim)
	errs := validateMetadata(claim)
	if old, isUpdate := request.Old.(*resourcev1.ResourceClaim); !isUpdate {
		errs = append(errs, c.validateDevices(&claim.Spec.Devices, specPath.Child("devices"))...)
	} else if !asksTheSame(&claim.Spec.Devices, &old.Spec.Devices) {
		errs = append(errs, field.Forbidden(specPath, immutable))
	}
	return invalid(request, errs), nil
}

type resourceClaimTemplates struct{}

func (resourceClaimTemplates) meter() *meter { return templateMeter }

func (resourceClaimTemplates) check(_ context.Context, c *Chain, request Request) (Refusal, error) {
	template := request.Object.(*resourcev1.ResourceClaimTemplate)
	spec := &template.Spec
	errs := validateMetadata(template)
	if old, isUpdate := request.Old.(*resourcev1.ResourceClaimTemplate); !isUpdate {
		errs = append(errs, metavalidation.ValidateLabels(spec.Labels, specPath.Child("metadata", "labels"))...)
		errs = append(errs, c.validateDevices(&spec.Spec.Devices, specPath.Child("spec", "devices"))...)
	} else if !asksTheSame(&spec.Spec.Devices, &old.Spec.Spec.Devices) ||
		!equality.Semantic.DeepEqual(spec.Labels, old.Spec.Labels) || !equality.Semantic.DeepEqual(spec.Annotations, old.Spec.Annotations) {
		errs = append(errs, field.Forbidden(specPath, "cannot be changed; delete the template first, or give the new one another name"))
	}
	return invalid(request, errs), nil
}

// asksTheSame compares only what every cluster stores as it is written. A cluster drops the fields
// of features that are off, so a manifest may have more than the stored claim.
func asksTheSame(devices, old *resourcev1.DeviceClaim) bool {
	core := func(devices *resourcev1.DeviceClaim) (asked []resourcev1.DeviceSubRequest) {
		for _, a := range forecast.Alternatives(devices.Requests) {
			asked = append(asked, resourcev1.DeviceSubRequest{
				Name: a.FullName, DeviceClassName: a.DeviceClassName, Selectors: a.Selectors, AllocationMode: a.AllocationMode, Count: a.Count,
			})
		}
		return asked
	}
	return equality.Semantic.DeepEqual(core(devices), core(old)) && len(devices.Constraints) == len(old.Constraints) && len(devices.Config) == len(old.Config)
}

func (c *Chain) validateDevices(devices *resourcev1.DeviceClaim, path *field.Path) field.ErrorList {
	requestsPath := path.Child("requests")
	if errs := validation.DeviceRequests(devices.Requests, requestsPath); len(errs) > 0 {
		return errs
	}
	var errs field.ErrorList
	names := sets.New[string]()
	declare := func(name, fullName string, path *field.Path) {
		errs = append(errs, validateName(name, apivalidation.NameIsDNSLabel, path.Child("name"))...)
		if name != "" && names.Has(fullName) {
			errs = append(errs, field.Duplicate(path.Child("name"), name))
		}
		names.Insert(fullName)
	}
	for i, request := range devices.Requests {
		declare(request.Name, request.Name, requestsPath.Index(i))
	}
	for _, a := range forecast.Alternatives(devices.Requests) {
		place := requestsPath.Index(a.Request).Child("exactly")
		if a.Index >= 0 {
			place = requestsPath.Index(a.Request).Child("firstAvailable").Index(a.Index)
			declare(a.Name, a.FullName, place)
		}
		errs = append(errs, c.validateAlternative(&a, place)...)
	}
	for i, constraint := range devices.Constraints {
		place := path.Child("constraints").Index(i)
		errs = append(errs, validateReferences(constraint.Requests, names, place)...)
		if attribute := constraint.MatchAttribute; attribute != nil && !strings.Contains(string(*attribute), "/") {
			errs = append(errs, field.Invalid(place.Child("matchAttribute"), *attribute, "must start with its domain, as in gpu.example.com/model"))
		}
	}
	for i, config := range devices.Config {
		errs = append(errs, validateReferences(config.Requests, names, path.Child("config").Index(i))...)
	}
	return errs
}

func validateReferences(references []string, requests sets.Set[string], path *field.Path) (errs field.ErrorList) {
	for i, name := range references {
		if !requests.Has(name) {
			errs = append(errs, field.Invalid(path.Child("requests").Index(i), name, "must be the name of one of the claim's requests"))
		}
	}
	return errs
}

func (c *Chain) validateAlternative(a *forecast.Alternative, path *field.Path) field.ErrorList {
	errs := validateName(a.DeviceClassName, apivalidation.NameIsDNSSubdomain, path.Child("deviceClassName"))
	switch a.AllocationMode {
	case resourcev1.DeviceAllocationModeAll:
		if a.Count != 0 {
			errs = append(errs, field.Invalid(path.Child("count"), a.Count, "must be left out when allocationMode is All"))
		}
	case resourcev1.DeviceAllocationModeExactCount:
		if a.Count <= 0 {
			errs = append(errs, field.Invalid(path.Child("count"), a.Count, "must be greater than zero"))
		}
	default:
		errs = append(errs, field.NotSupported(path.Child("allocationMode"), a.AllocationMode,
			[]resourcev1.DeviceAllocationMode{resourcev1.DeviceAllocationModeAll, resourcev1.DeviceAllocationModeExactCount}))
	}
	if a.AdminAccess && c.namespace.Labels[resourcev1.DRAAdminNamespaceLabelKey] != "true" {
		errs = append(errs, field.Forbidden(path.Child("adminAccess"),
			"needs the label "+resourcev1.DRAAdminNamespaceLabelKey+"=true on the namespace, which an administrator can set"))
	}
	return append(errs, c.selectors.validate(a.Selectors, path.Child("selectors"))...)
}
