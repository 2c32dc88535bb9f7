package validation

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// maxSetReferences bounds the answer, which has a verdict for each.
const maxSetReferences = 20_000

// ClaimSetReview returns what is wrong with the review's question.
func ClaimSetReview(review *reviewv1.ClaimSetReview) field.ErrorList {
	items := reviewSpec.Child("items")
	if errs := atMost(reviewv1.MaxSetItems, len(review.Spec.Items), items); errs != nil {
		return errs
	}
	errs := inspection(&review.Spec.Inspection, reviewSpec)
	if len(review.Spec.Items) == 0 {
		errs = append(errs, field.Required(items, "the claims to ask about"))
	}
	references := 0
	for i, item := range review.Spec.Items {
		errs = append(errs, setItem(item, review.Namespace, items.Index(i))...)
		references += classReferences(item.Device)
	}
	if references > maxSetReferences {
		errs = append(errs, field.Forbidden(items, fmt.Sprintf("may name DeviceClasses %d times at most; split the set", maxSetReferences)))
	}
	return errs
}

func setItem(item reviewv1.ClaimSetItem, reviewNamespace string, path *field.Path) (errs field.ErrorList) {
	var assume *reviewv1.Assumptions
	switch {
	case item.Count < 0:
		return field.ErrorList{field.Invalid(path.Child("count"), item.Count, "must not be negative")}
	case (item.Storage == nil) == (item.Device == nil):
		return field.ErrorList{field.Required(path, "exactly one of storage and device")}
	case item.Storage != nil:
		path, assume = path.Child("storage"), item.Storage.Assume
		errs = storageSpec(item.Storage, reviewNamespace, path)
	default:
		path, assume = path.Child("device"), item.Device.Assume
		errs = deviceSpec(item.Device, reviewNamespace, path)
	}
	if assume != nil {
		errs = append(errs, field.Forbidden(path.Child("assume"), "put it in spec.assume, which holds for all items"))
	}
	return errs
}

func classReferences(spec *reviewv1.DeviceClassReviewSpec) int {
	if spec == nil {
		return 0
	}
	var requests []resourcev1.DeviceRequest
	if spec.Claim != nil {
		requests = spec.Claim.Spec.Devices.Requests
	} else if spec.Template != nil {
		requests = spec.Template.Spec.Spec.Devices.Requests
	}
	count := len(spec.ClassNames)
	for _, request := range requests {
		count += max(1, len(request.FirstAvailable))
	}
	return count
}

func atMost(limit, count int, path *field.Path) field.ErrorList {
	if count > limit {
		return field.ErrorList{field.TooMany(path, count, limit)}
	}
	return nil
}
