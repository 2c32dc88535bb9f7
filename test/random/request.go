package random

import (
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

const robot = "system:serviceaccount:staging:robot"

// Users are those who make requests.
var Users = []authenticationv1.UserInfo{
	{Username: "alice"},
	{Username: "bob", Groups: []string{"staff"}},
	{Username: robot, Groups: []string{"system:serviceaccounts", "system:serviceaccounts:staging"}},
}

// User returns an index into Users.
func (w *World) User() int { return w.IntN(len(Users)) }

func (w *World) claimMeta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: oneOf(w, w.Namespaces...).Name, Name: oneOf(w, "data", "data", "logs", ""), Labels: w.labels()}
	if meta.Name == "" {
		meta.GenerateName = "data-"
	}
	return meta
}

// VolumeName is mostly that of one of the world's volumes.
func (w *World) VolumeName() string {
	if w.chance(5) {
		return "absent"
	}
	return oneOf(w, w.Volumes...).Name
}

// VolumeClaim returns a valid PersistentVolumeClaim.
func (w *World) VolumeClaim() *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{TypeMeta: typeOf("v1", "PersistentVolumeClaim"), ObjectMeta: w.claimMeta()}
	claim.Spec.AccessModes, claim.Spec.Resources.Requests = accessModes, size
	claim.Spec.StorageClassName = oneOf(w, nil, nil, new(""), new(w.class()), new(w.class()), new(w.class()))
	if w.chance(10) {
		claim.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: oneOf(w, w.class(), w.class(), "")}
	}
	if w.chance(60) {
		claim.Spec.VolumeName = w.VolumeName()
	}
	if w.chance(25) {
		claim.Spec.VolumeAttributesClassName = new(w.class())
	}
	if w.chance(25) {
		claim.Spec.Selector = w.selector()
	}
	if w.chance(30) {
		w.addDataSource(&claim.Spec)
	}
	return claim
}

// addDataSource sets one of the two fields that kube-apiserver keeps in step.
func (w *World) addDataSource(spec *corev1.PersistentVolumeClaimSpec) {
	source := oneOf(w,
		corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "origin"},
		corev1.TypedLocalObjectReference{APIGroup: new("snapshot.storage.k8s.io"), Kind: "VolumeSnapshot", Name: "nightly"},
		corev1.TypedLocalObjectReference{APIGroup: new("example.com"), Kind: "Populator", Name: "seed"})
	if w.chance(50) {
		spec.DataSource = &source
	} else {
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	}
}

// DeviceObject returns a ResourceClaim or a template. Some of its classes may be empty.
func (w *World) DeviceObject() engine.Object {
	class := func() string {
		if w.chance(12) {
			return ""
		}
		return w.class()
	}
	var spec resourcev1.ResourceClaimSpec
	for i := range w.IntN(3) + oneOf(w, 0, 1, 1, 1) {
		request := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i), Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class(), Count: w.Int64N(3)}}
		if w.chance(30) {
			request.Exactly, request.FirstAvailable = nil, []resourcev1.DeviceSubRequest{{Name: "a", DeviceClassName: class()}, {Name: "b", DeviceClassName: class()}}
		}
		spec.Devices.Requests = append(spec.Devices.Requests, request)
	}
	version := oneOf(w, "resource.k8s.io/v1", "resource.k8s.io/v1beta2")
	if w.chance(30) {
		return &resourcev1.ResourceClaimTemplate{TypeMeta: typeOf(version, "ResourceClaimTemplate"), ObjectMeta: w.claimMeta(), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: spec}}
	}
	return &resourcev1.ResourceClaim{TypeMeta: typeOf(version, "ResourceClaim"), ObjectMeta: w.claimMeta(), Spec: spec}
}
