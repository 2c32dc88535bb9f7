package manifest

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/claimcheck/claimcheck/pkg/apis/review/validation"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// Role is what objects of a kind mean to claimcheck.
type Role int

// The roles.
const (
	// State is what verdicts depend on.
	State Role = iota
	Claim
	// Workload is what may imply claims.
	Workload
)

// Kind is a kind of object that is read, from files or from a cluster.
type Kind struct {
	Name, Resource string
	// APIVersions are those that decode into New's type, best first.
	APIVersions []string
	Role        Role
	New         func() engine.Object
}

var (
	core, apps, batch = []string{"v1"}, []string{"apps/v1"}, []string{"batch/v1"}
	capsule, devices  = []string{tenant.SchemeGroupVersion.String()}, validation.DeviceAPIVersions

	kindsByName = map[string]*Kind{}
)

// The kinds that are asked for by name.
var (
	Namespace             = register[corev1.Namespace]("Namespace", "namespaces", core, State)
	PersistentVolume      = register[corev1.PersistentVolume]("PersistentVolume", "persistentvolumes", core, State)
	ConfigMap             = register[corev1.ConfigMap]("ConfigMap", "configmaps", core, State)
	StorageClass          = register[storagev1.StorageClass]("StorageClass", "storageclasses", []string{"storage.k8s.io/v1"}, State)
	DeviceClass           = register[resourcev1.DeviceClass]("DeviceClass", "deviceclasses", devices, State)
	Tenant                = register[tenant.Tenant](tenant.Kind, tenant.Resource, capsule, State)
	CapsuleConfiguration  = register[tenant.CapsuleConfiguration](tenant.ConfigurationKind, tenant.ConfigurationResource, capsule, State)
	PersistentVolumeClaim = register[corev1.PersistentVolumeClaim]("PersistentVolumeClaim", "persistentvolumeclaims", core, Claim)
	ResourceClaim         = register[resourcev1.ResourceClaim]("ResourceClaim", "resourceclaims", devices, Claim)
	ResourceClaimTemplate = register[resourcev1.ResourceClaimTemplate]("ResourceClaimTemplate", "resourceclaimtemplates", devices, Claim)
	StatefulSet           = register[appsv1.StatefulSet]("StatefulSet", "statefulsets", apps, Workload)

	_ = register[corev1.Pod]("Pod", "pods", core, Workload)
	_ = register[corev1.PodTemplate]("PodTemplate", "podtemplates", core, Workload)
	_ = register[corev1.ReplicationController]("ReplicationController", "replicationcontrollers", core, Workload)
	_ = register[appsv1.Deployment]("Deployment", "deployments", apps, Workload)
	_ = register[appsv1.ReplicaSet]("ReplicaSet", "replicasets", apps, Workload)
	_ = register[appsv1.DaemonSet]("DaemonSet", "daemonsets", apps, Workload)
	_ = register[batchv1.Job]("Job", "jobs", batch, Workload)
	_ = register[batchv1.CronJob]("CronJob", "cronjobs", batch, Workload)
)

func register[T any, P interface {
	*T
	engine.Object
}](name, resource string, apiVersions []string, role Role) *Kind {
	kindsByName[name] = &Kind{name, resource, apiVersions, role, func() engine.Object { return P(new(T)) }}
	return kindsByName[name]
}

// ClaimKinds returns the kinds that reviews are about.
func ClaimKinds() []*Kind {
	kinds := slices.DeleteFunc(slices.Collect(maps.Values(kindsByName)), func(k *Kind) bool { return k.Role != Claim })
	slices.SortFunc(kinds, func(a, b *Kind) int { return strings.Compare(a.Name, b.Name) })
	return kinds
}

// GroupResource gives "resourceclaims.resource.k8s.io".
func (k *Kind) GroupResource() string {
	return schema.GroupResource{Group: schema.FromAPIVersionAndKind(k.APIVersions[0], k.Name).Group, Resource: k.Resource}.String()
}

// KindOf returns the kind of an object that has its TypeMeta.
func KindOf(object runtime.Object) *Kind {
	return kindsByName[object.GetObjectKind().GroupVersionKind().Kind]
}
