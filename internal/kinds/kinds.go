// Package kinds lists the kinds of object that claimcheck reads, from files or from a cluster.
package kinds

import (
	"reflect"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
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
	// Supply is what only an outlook reads, and what cannot be assumed.
	Supply
	// Claim kinds each have a description in package claims.
	Claim
	// Workload is what may imply claims.
	Workload
	// Installation is what only the server reads, about the cluster that it runs in.
	Installation
)

// Scope says whether a kind's objects are in namespaces.
type Scope bool

// The scopes.
const (
	Namespaced    Scope = true
	ClusterScoped Scope = false
)

// Kind is a kind of object.
type Kind struct {
	Name, Resource string
	// APIVersions are those that decode into New's type, best first.
	APIVersions []string
	Scope       Scope
	Role        Role
	New         func() engine.Object
}

var (
	core       = []string{"v1"}
	apps       = []string{"apps/v1"}
	batch      = []string{"batch/v1"}
	storage    = []string{"storage.k8s.io/v1"}
	admission  = []string{"admissionregistration.k8s.io/v1"}
	capsule    = []string{tenant.SchemeGroupVersion.String()}
	policy     = []string{tenant.PolicyGroupVersion.String()}
	attributes = []string{"storage.k8s.io/v1", "storage.k8s.io/v1beta1"}
	snapshots  = []string{"snapshot.storage.k8s.io/v1"}
	devices    = validation.DeviceAPIVersions

	all    []*Kind
	byName = map[string]*Kind{}
	byType = map[reflect.Type]*Kind{}
)

// The kinds.
var (
	Namespace             = register[corev1.Namespace]("Namespace", "namespaces", core, ClusterScoped, State)
	PersistentVolume      = register[corev1.PersistentVolume]("PersistentVolume", "persistentvolumes", core, ClusterScoped, State)
	ConfigMap             = register[corev1.ConfigMap]("ConfigMap", "configmaps", core, Namespaced, State)
	StorageClass          = register[storagev1.StorageClass]("StorageClass", "storageclasses", storage, ClusterScoped, State)
	DeviceClass           = register[resourcev1.DeviceClass]("DeviceClass", "deviceclasses", devices, ClusterScoped, State)
	Tenant                = register[tenant.Tenant](tenant.Kind, tenant.Resource, capsule, ClusterScoped, State)
	CapsuleConfiguration  = register[tenant.CapsuleConfiguration](tenant.ConfigurationKind, tenant.ConfigurationResource, capsule, ClusterScoped, State)
	ClaimPolicy           = register[tenant.ClaimPolicy](tenant.PolicyKind, tenant.PolicyResource, policy, ClusterScoped, State)
	VolumeAttributesClass = register[storagev1.VolumeAttributesClass]("VolumeAttributesClass", "volumeattributesclasses", attributes, ClusterScoped, State)
	ResourceQuota         = register[corev1.ResourceQuota]("ResourceQuota", "resourcequotas", core, Namespaced, State)
	LimitRange            = register[corev1.LimitRange]("LimitRange", "limitranges", core, Namespaced, State)

	Node           = register[corev1.Node]("Node", "nodes", core, ClusterScoped, Supply)
	ResourceSlice  = register[resourcev1.ResourceSlice]("ResourceSlice", "resourceslices", devices, ClusterScoped, Supply)
	VolumeSnapshot = register[Snapshot]("VolumeSnapshot", "volumesnapshots", snapshots, Namespaced, Supply)

	PersistentVolumeClaim = register[corev1.PersistentVolumeClaim]("PersistentVolumeClaim", "persistentvolumeclaims", core, Namespaced, Claim)
	ResourceClaim         = register[resourcev1.ResourceClaim]("ResourceClaim", "resourceclaims", devices, Namespaced, Claim)
	ResourceClaimTemplate = register[resourcev1.ResourceClaimTemplate]("ResourceClaimTemplate", "resourceclaimtemplates", devices, Namespaced, Claim)

	StatefulSet = register[appsv1.StatefulSet]("StatefulSet", "statefulsets", apps, Namespaced, Workload)
	Pod         = register[corev1.Pod]("Pod", "pods", core, Namespaced, Workload)
	_           = register[corev1.PodTemplate]("PodTemplate", "podtemplates", core, Namespaced, Workload)
	_           = register[corev1.ReplicationController]("ReplicationController", "replicationcontrollers", core, Namespaced, Workload)
	Deployment  = register[appsv1.Deployment]("Deployment", "deployments", apps, Namespaced, Workload)
	_           = register[appsv1.ReplicaSet]("ReplicaSet", "replicasets", apps, Namespaced, Workload)
	_           = register[appsv1.DaemonSet]("DaemonSet", "daemonsets", apps, Namespaced, Workload)
	_           = register[batchv1.Job]("Job", "jobs", batch, Namespaced, Workload)
	_           = register[batchv1.CronJob]("CronJob", "cronjobs", batch, Namespaced, Workload)

	ValidatingWebhookConfiguration = register[admissionregistrationv1.ValidatingWebhookConfiguration](
		"ValidatingWebhookConfiguration", "validatingwebhookconfigurations", admission, ClusterScoped, Installation)
)

func register[T any, P interface {
	*T
	engine.Object
}](name, resource string, apiVersions []string, scope Scope, role Role) *Kind {
	kind := &Kind{name, resource, apiVersions, scope, role, func() engine.Object { return P(new(T)) }}
	all, byName[name], byType[reflect.TypeFor[P]()] = append(all, kind), kind, kind
	return kind
}

// WithRole returns the kinds that have any of the roles.
func WithRole(roles ...Role) []*Kind {
	return slices.DeleteFunc(slices.Clone(all), func(k *Kind) bool { return !slices.Contains(roles, k.Role) })
}

// Named returns nil for a kind that claimcheck does not read.
func Named(name string) *Kind { return byName[name] }

// Of returns nil for an object of a kind that claimcheck does not read.
func Of(object runtime.Object) *Kind {
	if custom, isCustom := object.(*Custom); isCustom {
		return custom.kind
	}
	return byType[reflect.TypeOf(object)]
}

// In returns the kind in one API version.
func (k *Kind) In(apiVersion string) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(apiVersion, k.Name)
}

// Best returns the kind in its best API version.
func (k *Kind) Best() schema.GroupVersionKind { return k.In(k.APIVersions[0]) }

// GroupResource gives "resourceclaims.resource.k8s.io".
func (k *Kind) GroupResource() string {
	return schema.GroupResource{Group: k.Best().Group, Resource: k.Resource}.String()
}
