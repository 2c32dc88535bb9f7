package kit

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/testenv"
)

var scenes atomic.Int32

// Scene is one test's corner of a shared cluster. In every text that it takes, "@" stands for a
// suffix that no other test has.
type Scene struct {
	*testenv.Environment
	T      testing.TB
	suffix string
}

// NewScene returns an empty scene.
func NewScene(t testing.TB, env *testenv.Environment) *Scene {
	return &Scene{Environment: env, T: t, suffix: fmt.Sprintf("-%d", scenes.Add(1))}
}

// For returns the same scene for a subtest.
func (s *Scene) For(t testing.TB) *Scene { return &Scene{s.Environment, t, s.suffix} }

// Text fills in the suffix.
func (s *Scene) Text(text string) string { return strings.ReplaceAll(text, "@", s.suffix) }

// Admin is a shell with the administrator's kubeconfig.
func (s *Scene) Admin() Shell { return Shell{T: s.T, Kubeconfig: s.Kubeconfig} }

// Apply applies YAML.
func (s *Scene) Apply(manifest string) {
	s.T.Helper()
	Must(s.T, s.Environment.Apply(s.T.Context(), s.Text(manifest)))
}

// Create creates objects as the administrator.
func (s *Scene) Create(objects ...client.Object) {
	s.T.Helper()
	for _, object := range objects {
		Must(s.T, InOwnVersion(object, func(sent client.Object) error { return s.Client.Create(s.T.Context(), sent) }))
	}
}

// InOwnVersion makes a request in the API version that the object names, which its Go type may not have.
func InOwnVersion(object client.Object, request func(client.Object) error) error {
	_, isUnstructured := object.(*unstructured.Unstructured)
	if isUnstructured || !strings.Contains(object.GetObjectKind().GroupVersionKind().Version, "beta") {
		return request(object)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	sent := &unstructured.Unstructured{Object: fields}
	if err == nil {
		err = request(sent)
	}
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(sent.Object, object)
}

// Needs ends the test on a Kubernetes that is too old to have what it is about.
func (s *Scene) Needs(minor int) {
	s.T.Helper()
	if s.Minor < minor {
		s.T.Skipf("the rest needs Kubernetes 1.%d", minor)
	}
}

// deviceType is a kind of resource.k8s.io in the cluster's version.
func (s *Scene) deviceType(kind string) metav1.TypeMeta {
	s.T.Helper()
	s.Needs(33)
	return metav1.TypeMeta{APIVersion: s.DeviceAPIVersion(), Kind: kind}
}

// Reload reads the object again.
func (s *Scene) Reload(object client.Object) {
	s.T.Helper()
	Must(s.T, InOwnVersion(object, func(read client.Object) error {
		return s.Client.Get(s.T.Context(), client.ObjectKeyFromObject(object), read)
	}))
}

// Patch merges JSON into the object as the administrator.
func (s *Scene) Patch(object client.Object, patch string, options ...client.PatchOption) error {
	return InOwnVersion(object, func(sent client.Object) error {
		return s.Client.Patch(s.T.Context(), sent, client.RawPatch(types.MergePatchType, []byte(s.Text(patch))), options...)
	})
}

// TenantManifest is the YAML of a Tenant with the spec.
func (s *Scene) TenantManifest(name, spec string) string {
	return s.Text(fmt.Sprintf("apiVersion: capsule.clastix.io/v1beta2\nkind: Tenant\nmetadata: {name: %s}\nspec:\n  %s\n", name, strings.ReplaceAll(spec, "\n", "\n  ")))
}

// Tenant applies a Tenant, and creates the namespaces in it.
func (s *Scene) Tenant(name, spec string, namespaces ...string) {
	s.T.Helper()
	s.Apply(s.TenantManifest(name, spec))
	for _, namespace := range namespaces {
		s.Namespace(namespace, Of(name))
	}
}

// PolicyManifest is the YAML of a ClaimPolicy for one Tenant, with the rules.
func (s *Scene) PolicyManifest(name, tenantName, rules string) string {
	return s.Text(fmt.Sprintf("apiVersion: policy.claimcheck.dev/v1alpha1\nkind: ClaimPolicy\nmetadata: {name: %s}\nspec: {tenantSelector: {}, tenantNames: [%s], rules: [%s]}\n", name, tenantName, rules))
}

// Policy applies a PolicyManifest, and waits until it decides.
func (s *Scene) Policy(name, tenantName, rules string) {
	s.T.Helper()
	s.Apply(s.PolicyManifest(name, tenantName, rules))
	s.WaitForPolicy(name)
}

// Of is the label of a Tenant, in the form that a Scene takes labels in: "key=value,key=value".
func Of(tenantName string) string { return tenant.Label + "=" + tenantName }

// Meta names a cluster-scoped object.
func (s *Scene) Meta(name, labelList string) metav1.ObjectMeta {
	s.T.Helper()
	set, err := labels.ConvertSelectorToLabelsMap(s.Text(labelList))
	Must(s.T, err)
	return metav1.ObjectMeta{Name: s.Text(name), Labels: set}
}

// Namespace creates a namespace.
func (s *Scene) Namespace(name, labelList string) *corev1.Namespace {
	s.T.Helper()
	namespace := &corev1.Namespace{ObjectMeta: s.Meta(name, labelList)}
	s.Create(namespace)
	return namespace
}

// DeviceClass creates a DeviceClass.
func (s *Scene) DeviceClass(name, labelList string) *resourcev1.DeviceClass {
	s.T.Helper()
	class := &resourcev1.DeviceClass{TypeMeta: s.deviceType("DeviceClass"), ObjectMeta: s.Meta(name, labelList)}
	s.Create(class)
	return class
}

// StorageClass creates a StorageClass with a provisioner that does not run.
func (s *Scene) StorageClass(name, labelList string) {
	s.T.Helper()
	s.Create(&storagev1.StorageClass{ObjectMeta: s.Meta(name, labelList), Provisioner: Provisioner})
}

// Provisioner is that of the scene's StorageClasses.
const Provisioner = "disks.example.com"

var (
	size        = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	accessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

// NewVolume returns a retained volume of the class "disk@". claimRef is "namespace/name", or empty.
func (s *Scene) NewVolume(name, labelList, claimRef string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: s.Meta(name, labelList), Spec: corev1.PersistentVolumeSpec{
		StorageClassName: s.Text("disk@"), Capacity: size.DeepCopy(), AccessModes: accessModes,
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: Provisioner, VolumeHandle: s.Text(name)}},
	}}
	if namespace, claim, ok := strings.Cut(s.Text(claimRef), "/"); ok {
		volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: namespace, Name: claim}
	}
	return volume
}

// Volume creates a NewVolume.
func (s *Scene) Volume(name, labelList, claimRef string) *corev1.PersistentVolume {
	s.T.Helper()
	volume := s.NewVolume(name, labelList, claimRef)
	s.Create(volume)
	return volume
}

// Claim returns the claim "namespace/name" with the spec's fields, sized to fit the scene's volumes.
func (s *Scene) Claim(key, spec string) *corev1.PersistentVolumeClaim {
	s.T.Helper()
	namespace, name, _ := strings.Cut(s.Text(key), "/")
	claim := &corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       *Parse[corev1.PersistentVolumeClaimSpec](s.T, s.Text("{"+spec+"}")),
	}
	claim.Spec.AccessModes, claim.Spec.Resources.Requests = accessModes, size.DeepCopy()
	return claim
}

// DeviceClaim returns the ResourceClaim "namespace/name" with one request for each class. "a|b" is
// a request with two alternatives.
func (s *Scene) DeviceClaim(key string, classes ...string) *resourcev1.ResourceClaim {
	namespace, name, _ := strings.Cut(s.Text(key), "/")
	claim := &resourcev1.ResourceClaim{
		TypeMeta:   s.deviceType("ResourceClaim"),
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
	}
	for i, class := range classes {
		request := resourcev1.DeviceRequest{Name: fmt.Sprint("r", i)}
		if alternatives := strings.Split(s.Text(class), "|"); len(alternatives) == 1 {
			request.Exactly = &resourcev1.ExactDeviceRequest{DeviceClassName: alternatives[0]}
		} else {
			for j, alternative := range alternatives {
				request.FirstAvailable = append(request.FirstAvailable, resourcev1.DeviceSubRequest{Name: fmt.Sprint("a", j), DeviceClassName: alternative})
			}
		}
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, request)
	}
	return claim
}

// TemplateOf returns a template for the claim.
func TemplateOf(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaimTemplate {
	return &resourcev1.ResourceClaimTemplate{
		TypeMeta:   metav1.TypeMeta{APIVersion: claim.APIVersion, Kind: "ResourceClaimTemplate"},
		ObjectMeta: claim.ObjectMeta,
		Spec:       resourcev1.ResourceClaimTemplateSpec{Spec: claim.Spec},
	}
}
