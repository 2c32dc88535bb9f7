// Package random makes seeded worlds and requests for property tests.
package random

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	policyv1 "github.com/claimcheck/claimcheck/pkg/apis/policy/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// World is a small cluster. Its names hold its seed, so that many fit into one real cluster.
type World struct {
	*rand.Rand
	seed uint64

	Tenants    map[string]*Spec
	Policies   []*policyv1.ClaimPolicy
	Namespaces []*corev1.Namespace
	Volumes    []*corev1.PersistentVolume
	classes    []engine.Object
}

var (
	size        = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	accessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

// NewWorld gives the same world for the same seed.
func NewWorld(seed uint64) *World {
	w := &World{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	w.Tenants = map[string]*Spec{w.name("solar"): w.spec(), w.name("wind"): w.spec()}
	for i, owner := range []string{"solar", "solar", "solar", "wind", "wind", "wind", oneOf(w, "-", "", "gone")} {
		w.Namespaces = append(w.Namespaces, &corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"), ObjectMeta: w.meta(fmt.Sprint("ns", i), owner)})
	}
	for i, owner := range []string{"solar", "wind", "", "-", "-", "-", "-", "-"} {
		volume := &corev1.PersistentVolume{TypeMeta: typeOf("v1", "PersistentVolume"), ObjectMeta: w.meta(fmt.Sprint("pv", i), owner), Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: accessModes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "example.com", VolumeHandle: "h"}},
		}}
		if w.chance(50) {
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: oneOf(w, "staging", oneOf(w, w.Namespaces...).Name), Name: "data"}
			if w.chance(30) {
				volume.Spec.ClaimRef.UID = "stale"
			}
		}
		if w.chance(15) {
			volume.DeletionTimestamp, volume.Finalizers = &metav1.Time{}, []string{"example.com/hold"}
		}
		w.Volumes = append(w.Volumes, volume)
	}
	for _, name := range existingClasses {
		w.classes = append(w.classes,
			&storagev1.StorageClass{TypeMeta: typeOf("storage.k8s.io/v1", "StorageClass"), ObjectMeta: w.meta(name, "-"), Provisioner: "example.com/p", AllowVolumeExpansion: new(name != "slow")},
			&resourcev1.DeviceClass{TypeMeta: typeOf("resource.k8s.io/v1", "DeviceClass"), ObjectMeta: w.meta(name, "-")},
			&storagev1.VolumeAttributesClass{
				TypeMeta: typeOf("storage.k8s.io/v1", "VolumeAttributesClass"), ObjectMeta: w.meta(name, "-"), DriverName: "example.com", Parameters: map[string]string{"iops": "1"},
			})
	}
	for i := range w.IntN(3) {
		w.Policies = append(w.Policies, w.claimPolicy(i))
	}
	return w
}

// Objects returns everything in the world.
func (w *World) Objects() []engine.Object {
	objects := append([]engine.Object{}, w.classes...)
	for _, policy := range w.Policies {
		objects = append(objects, &tenant.ClaimPolicy{TypeMeta: policy.TypeMeta, ObjectMeta: policy.ObjectMeta, Spec: encode(policy.Spec)})
	}
	for name, spec := range w.Tenants {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"world": w.name("of"), "name": name}}
		objects = append(objects, &tenant.Tenant{TypeMeta: typeOf(tenant.SchemeGroupVersion.String(), tenant.Kind), ObjectMeta: meta, Spec: encode(spec)})
	}
	for _, namespace := range w.Namespaces {
		objects = append(objects, namespace)
	}
	for _, volume := range w.Volumes {
		objects = append(objects, volume)
	}
	return objects
}

func encode[T any](spec T) []byte {
	encoded, err := json.Marshal(spec)
	utilruntime.Must(err)
	return encoded
}

var existingClasses = []string{"fast", "slow", "huge"}

func (w *World) name(base string) string { return fmt.Sprintf("%s-%d", base, w.seed) }

func (w *World) class() string {
	return w.name(oneOf(w, "fast", "fast", "slow", "slow", "huge", "absent"))
}

// meta gives the object random labels, and the owner's, unless that is "-".
func (w *World) meta(name, owner string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: w.name(name), Labels: w.labels(), Annotations: map[string]string{"team": oneOf(w, "fast", "slow", "a|b")}}
	switch owner {
	case "-":
	case "":
		meta.Labels[tenant.Label] = ""
	default:
		meta.Labels[tenant.Label] = w.name(owner)
	}
	return meta
}

func (w *World) labels() map[string]string {
	labels := map[string]string{}
	for _, key := range []string{"tier", "zone"} {
		if w.chance(50) {
			labels[key] = oneOf(w, "a", "b")
		}
	}
	return labels
}

func (w *World) chance(percent int) bool { return w.IntN(100) < percent }

func oneOf[T any](w *World, choices ...T) T { return choices[w.IntN(len(choices))] }

// some returns between least and most results.
func some[T any](w *World, least, most int, next func() T) []T {
	var list []T
	for range least + w.IntN(most-least+1) {
		list = append(list, next())
	}
	return list
}

func typeOf(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}
