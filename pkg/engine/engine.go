// Package engine makes every decision of claimcheck. It has no client and no globals: it reads the
// world through a State. A denial is a value, and an error means that it could not tell.
package engine

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// State is the world that the engine judges in. A getter returns nil and no error for an object
// that does not exist, and an error if it cannot tell. The engine changes nothing that it gets.
type State interface {
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	Policy(ctx context.Context, tenantName string) (*Policy, error)
	Policies(ctx context.Context) ([]*Policy, error)
	// ClaimPolicies returns the same set for as long as no policy changes. It may be nil if there is none.
	ClaimPolicies(ctx context.Context) (*ClaimPolicies, error)
	// Volume must not be answered from a cache: an old label could hand over someone's data.
	Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error)
	VolumeClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error)
	StorageClass(ctx context.Context, name string) (*storagev1.StorageClass, error)
	StorageClasses(ctx context.Context) ([]*storagev1.StorageClass, error)
	AttributesClass(ctx context.Context, name string) (*storagev1.VolumeAttributesClass, error)
	// DeviceClasses returns those of the named classes that exist. It takes all of a claim's at once,
	// so that many missing ones cost one read.
	DeviceClasses(ctx context.Context, names []string) (map[string]*resourcev1.DeviceClass, error)
	Configuration(ctx context.Context, name string) (*tenant.CapsuleConfiguration, error)
}

// Options are the settings that a verdict can depend on.
type Options struct {
	// Configuration names the CapsuleConfiguration behind the Custom audiences.
	Configuration string
	// Controller is the user that Capsule's controller acts as, and the audience Custom/Controller.
	Controller string
	// HandoverUsers and HandoverGroups may move a labelled volume to another Tenant's claim.
	HandoverUsers, HandoverGroups []string
	// LabelsVolumes lets the binding guard label a volume in the write that changes its claimRef.
	LabelsVolumes bool
	// ReplacesDefaultClass gives the Tenant's default class to a claim that names the cluster's, if the
	// Tenant's list would refuse that. If it is nil, that is done wherever the CapsuleConfiguration exists.
	ReplacesDefaultClass *bool
}

// DefaultOptions fit a default installation of Capsule.
func DefaultOptions() Options {
	return Options{Configuration: "default", Controller: "system:serviceaccount:capsule-system:capsule", LabelsVolumes: true}
}

// Engine decides. It is safe for concurrent use.
type Engine struct {
	state   State
	options Options
	caches  *caches
	// forecasts is set for the engine of a review, whose work must not hold up admission.
	forecasts bool
}

// New returns an engine that reads state.
func New(state State, options Options) *Engine {
	return &Engine{state: state, options: options, caches: newCaches()}
}

// State returns the state that the engine reads.
func (e *Engine) State() State { return e.state }

// WithState returns an engine that reads another state, and shares compiled expressions with e.
func (e *Engine) WithState(state State) *Engine {
	other := *e
	other.state = state
	return &other
}

// ForReview is WithState for an engine that only answers questions.
func (e *Engine) ForReview(state State) *Engine {
	other := e.WithState(state)
	other.forecasts = true
	return other
}

// Request is what admission knows of a request, apart from its objects.
type Request struct {
	Operation   admissionv1.Operation
	Namespace   string
	SubResource string
	User        authenticationv1.UserInfo
	DryRun      bool
	// Predicted marks a review, which has not been through kube-apiserver.
	Predicted bool
	// Trace asks what became of every rule.
	Trace bool

	// byAnyone asks for a verdict that holds whoever the user is.
	byAnyone bool
}

func (r *Request) creates() bool { return r.Operation == admissionv1.Create }
