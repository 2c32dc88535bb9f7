package claims

import (
	"cmp"
	"context"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	binder "k8s.io/component-helpers/storage/volume"

	"github.com/claimcheck/claimcheck/internal/state"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// OptionsReview is the kind of review that lists what may be claimed.
var OptionsReview Review = claimOptionsReview{}

type claimOptionsReview struct{}

func (claimOptionsReview) Kind() string         { return "ClaimOptionsReview" }
func (claimOptionsReview) Resource() string     { return reviewv1.ClaimOptionsReviews }
func (claimOptionsReview) New() reviewv1.Review { return &reviewv1.ClaimOptionsReview{} }

func (claimOptionsReview) validate(review reviewv1.Review) field.ErrorList {
	return validation.ClaimOptionsReview(review.(*reviewv1.ClaimOptionsReview))
}

func (claimOptionsReview) answer(ctx context.Context, r Responder, caller authenticationv1.UserInfo, object reviewv1.Review) error {
	review := object.(*reviewv1.ClaimOptionsReview)
	review.Status = reviewv1.ClaimOptionsReviewStatus{}
	ctx, cancel := context.WithTimeout(ctx, setTimeout)
	defer cancel()
	s, err := r.newSequence(ctx, caller, review.Namespace, review.Spec.Assume)
	if err != nil {
		return err
	}
	l := &listing{sequence: s, subject: review.Spec.Inspection, status: &review.Status}
	l.subject.Trace = false
	// No rule speaks of a claim that asks for nothing.
	l.status.Verdict, err = l.judge(ctx, ForDeviceClasses())
	if err != nil || !l.status.Allowed {
		return err
	}
	if err := l.addClasses(ctx); err != nil || !review.Spec.Volumes || l.status.Tenant == "" {
		return err
	}
	return l.addVolumes(ctx)
}

// listing tries a plain claim for each thing that exists, so that it cannot differ from admission.
type listing struct {
	*sequence
	subject reviewv1.Inspection
	status  *reviewv1.ClaimOptionsReviewStatus
}

func (l *listing) judge(ctx context.Context, claim engine.Object) (reviewv1.Verdict, error) {
	claim.SetGenerateName("claim-")
	answer, err := l.answer(ctx, &Question{Object: claim, Inspection: l.subject, Extent: reviewv1.Extent{PolicyOnly: true}})
	return answer.OnTheNamedClass(claim), cmp.Or(err, ctx.Err())
}

func (l *listing) addClasses(ctx context.Context) error {
	storage, storageErr := l.cluster.StorageClasses(ctx)
	devices, devicesErr := l.cluster.AllDeviceClasses(ctx)
	err := cmp.Or(storageErr, devicesErr)
	try := func(options *[]reviewv1.Option, name string, claim engine.Object) {
		verdict, failure := l.judge(ctx, claim)
		if err = cmp.Or(err, failure); verdict.Allowed {
			*options = append(*options, reviewv1.Option{Name: name, Rule: verdict.Rule})
		}
	}
	for _, class := range sortedByName(storage) {
		try(&l.status.StorageClasses, class.Name, ForStorageClass(class.Name))
	}
	for _, class := range sortedByName(devices) {
		try(&l.status.DeviceClasses, class.Name, ForDeviceClasses(class.Name))
	}
	return err
}

func (l *listing) addVolumes(ctx context.Context) error {
	own, ownErr := l.cluster.FreeVolumes(ctx, l.status.Tenant)
	unlabelled, unlabelledErr := l.cluster.FreeVolumes(ctx, "")
	if err := cmp.Or(ownErr, unlabelledErr); err != nil {
		return err
	}
	for _, volume := range sortedByName(slices.Concat(own, unlabelled)) {
		option, err := l.optionFor(ctx, volume)
		switch {
		case err != nil:
			return err
		case len(option.AccessModes) == 0 || volume.DeletionTimestamp != nil:
		case len(l.status.Volumes) == reviewv1.MaxVolumeOptions:
			l.status.MoreVolumes++
		default:
			l.status.Volumes = append(l.status.Volumes, option)
		}
	}
	return nil
}

func (l *listing) optionFor(ctx context.Context, volume *corev1.PersistentVolume) (reviewv1.VolumeOption, error) {
	option := reviewv1.VolumeOption{
		Option: reviewv1.Option{Name: volume.Name}, StorageClassName: binder.GetPersistentVolumeClass(volume), Capacity: *state.SizeOf(volume), VolumeMode: volume.Spec.VolumeMode,
	}
	// A list gives nothing away, so the cached volume will do.
	l.engine = l.engine.WithState(withVolume{l.cluster, volume})
	for _, claim := range ForVolume(volume) {
		verdict, err := l.judge(ctx, claim)
		if err != nil {
			return option, err
		}
		if verdict.Allowed {
			option.AccessModes, option.Rule = append(option.AccessModes, claim.Spec.AccessModes...), cmp.Or(option.Rule, verdict.Rule)
		}
	}
	return option, nil
}

type withVolume struct {
	engine.State
	volume *corev1.PersistentVolume
}

func (s withVolume) Volume(context.Context, string) (*corev1.PersistentVolume, error) {
	return s.volume, nil
}

func sortedByName[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
}
