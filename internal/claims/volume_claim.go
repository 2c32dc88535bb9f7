package claims

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	binder "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/claimcheck/claimcheck/internal/forecast"
	"github.com/claimcheck/claimcheck/internal/forecast/admission"
	"github.com/claimcheck/claimcheck/internal/forecast/outlook"
	"github.com/claimcheck/claimcheck/internal/forecast/workload"
	"github.com/claimcheck/claimcheck/internal/kinds"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// volumeClaim describes PersistentVolumeClaims.
type volumeClaim struct{}

func asVolumeClaim(object engine.Object) *corev1.PersistentVolumeClaim {
	return object.(*corev1.PersistentVolumeClaim)
}

// ForStorageClass returns a small claim of the class, which nothing but the class should get refused.
func ForStorageClass(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

// ForVolume returns a claim that names the volume, for each of its access modes. A grant often holds for only one.
func ForVolume(volume *corev1.PersistentVolume) (claims []*corev1.PersistentVolumeClaim) {
	for _, mode := range volume.Spec.AccessModes {
		claims = append(claims, &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, StorageClassName: new(binder.GetPersistentVolumeClass(volume)), VolumeMode: volume.Spec.VolumeMode,
			AccessModes: []corev1.PersistentVolumeAccessMode{mode}, Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
		}})
	}
	return claims
}

func (volumeClaim) API() *kinds.Kind           { return kinds.PersistentVolumeClaim }
func (volumeClaim) Judge() engine.Judge        { return engine.VolumeClaims }
func (volumeClaim) Review() SingleReview       { return storageAccessReview{} }
func (volumeClaim) Admission() admission.Rules { return admission.VolumeClaims }
func (volumeClaim) Stages(bool) engine.Stage   { return engine.Admit }

func (volumeClaim) IsSentForMutation(request *engine.ClaimRequest) bool {
	spec := &asVolumeClaim(request.Object).Spec
	if old, isUpdate := request.Old.(*corev1.PersistentVolumeClaim); isUpdate {
		return !equality.Semantic.DeepEqual(spec.Selector, old.Spec.Selector) || spec.StorageClassName == nil && old.Spec.StorageClassName != nil
	}
	return spec.Selector != nil || spec.VolumeName != "" || spec.StorageClassName == nil || request.ClassFilledIn
}

func (volumeClaim) Outlook(ctx context.Context, stock *outlook.Stock, admitted engine.Object, q *Question) (outlook.Outlook, error) {
	claim := asVolumeClaim(admitted)
	found, err := stock.Volume(ctx, claim, q.ComingDataSource)
	if found.Is(reviewv1.Ready) && !q.Update && asVolumeClaim(q.Object).Spec.DataSource != nil && claim.Spec.DataSource == nil {
		return outlook.DataSourceDropped(), nil
	}
	return found, err
}

// namedVolumes returns those that answering the questions will read.
func namedVolumes(questions []Question, assume *reviewv1.Assumptions) []string {
	names := sets.New[string]()
	for i := range questions {
		if claim, ok := questions[i].Object.(*corev1.PersistentVolumeClaim); ok && !questions[i].Update {
			names.Insert(claim.Spec.VolumeName)
		}
	}
	if assume != nil && assume.Applied {
		for _, volume := range assume.AllVolumes() {
			names.Insert(volume.Name)
		}
	}
	return names.Delete("").UnsortedList()
}

func (volumeClaim) Submit(ctx context.Context, state engine.State, request *engine.ClaimRequest) error {
	return forecast.SubmitVolumeClaim(ctx, state, request)
}

func (volumeClaim) Changes(submitted, admitted engine.Object) (changes []Change) {
	before, after := &asVolumeClaim(submitted).Spec, &asVolumeClaim(admitted).Spec
	if class := after.StorageClassName; class != nil && !equality.Semantic.DeepEqual(before.StorageClassName, class) {
		path := []string{"spec", "storageClassName"}
		changes = append(changes, Change{Path: path, Managed: path, Value: *class, Text: "spec.storageClassName: " + *class})
	}
	if !equality.Semantic.DeepEqual(before.Selector, after.Selector) {
		path := []string{"spec", "selector"}
		changes = append(changes, Change{Path: path, Managed: path, Value: after.Selector, Text: "spec.selector: " + metav1.FormatLabelSelector(after.Selector)})
	}
	return changes
}

func (volumeClaim) Classes(claim engine.Object) (*kinds.Kind, []string) {
	if name, _ := engine.StorageClassOf(asVolumeClaim(claim)); name != "" {
		return kinds.StorageClass, []string{name}
	}
	return kinds.StorageClass, nil
}

func (volumeClaim) Assume(object engine.Object, from *memory.Objects, into *reviewv1.Assumptions) {
	claim := asVolumeClaim(object)
	if volume := from.Volumes[claim.Spec.VolumeName]; volume != nil {
		into.Volumes = append(into.Volumes, *volume)
	}
	name, named := engine.StorageClassOf(claim)
	into.StorageClasses = addClasses(into.StorageClasses, from.StorageClasses, []string{name}, !named)
	into.VolumeAttributesClasses = addClasses(into.VolumeAttributesClasses, from.AttributesClasses, []string{ptr.Deref(claim.Spec.VolumeAttributesClassName, "")}, false)
}

// addClasses adds those of the named classes that exist, or all if a default may pick any.
func addClasses[T any, P interface {
	*T
	metav1.Object
}](assumed []T, classes map[string]*T, names []string, defaulted bool) []T {
	if len(assumed) == len(classes) {
		return assumed
	}
	if defaulted {
		assumed, names = nil, slices.Sorted(maps.Keys(classes))
	}
	for _, name := range names {
		if classes[name] != nil && (defaulted || !slices.ContainsFunc(assumed, func(class T) bool { return P(&class).GetName() == name })) {
			assumed = append(assumed, *classes[name])
		}
	}
	return assumed
}

func (volumeClaim) MustBeReplaced(written, stored engine.Object) bool {
	claim, old := asVolumeClaim(written), asVolumeClaim(stored)
	class, has := engine.StorageClassOf(claim)
	oldClass, had := engine.StorageClassOf(old)
	return has && had && class != oldClass || contradict(claim.Spec.VolumeName, old.Spec.VolumeName)
}

// contradict is false if either name is left out, and so may be filled in.
func contradict(a, b string) bool { return a != "" && b != "" && a != b }

func (volumeClaim) Apply(written, stored engine.Object) (engine.Object, error) {
	return forecast.ApplyVolumeClaim(asVolumeClaim(written), asVolumeClaim(stored))
}

// AsCreated takes back the volume that the binder chose.
func (volumeClaim) AsCreated(stored engine.Object) (engine.Object, string) {
	claim := *asVolumeClaim(stored)
	if metav1.HasAnnotation(claim.ObjectMeta, binder.AnnBoundByController) {
		claim.Spec.VolumeName = ""
	}
	return &claim, workload.EphemeralVolumeController
}

func (volumeClaim) Offspring(engine.Object) (engine.Object, string) { return nil, "" }
