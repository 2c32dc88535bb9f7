package workload

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

// ClaimsByTemplate counts the claims that the Pods get from each ResourceClaimTemplate.
func (w *Workload) ClaimsByTemplate() map[string]int64 {
	counts := map[string]int64{}
	for _, pods := range w.Pods {
		for _, claim := range pods.Spec.ResourceClaims {
			if name := claim.ResourceClaimTemplateName; name != nil {
				counts[*name] += int64(pods.Count)
			}
		}
	}
	return counts
}

// FromTemplate returns the claim that the ResourceClaimController makes for a Pod.
func FromTemplate(template *resourcev1.ResourceClaimTemplate) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{
		TypeMeta: resourceClaimType,
		ObjectMeta: metav1.ObjectMeta{
			Namespace: template.Namespace, GenerateName: engine.Drawn + "-" + template.Name + "-", OwnerReferences: ownedBy(engine.Drawn),
			Labels: template.Spec.Labels, Annotations: maps.Clone(template.Spec.Annotations),
		},
		Spec: template.Spec.Spec,
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, resourcev1.PodResourceClaimAnnotation, template.Name)
	return claim
}

// FromStored returns the claims that count Pods get from a stored template.
func (w *Workload) FromStored(template *resourcev1.ResourceClaimTemplate, count int32) Claim {
	made := FromTemplate(template)
	return Claim{Object: made, Controller: ResourceClaimController, Owner: w.Owner, Replicas: count, NameOf: func(int32) string { return NameOf(made) }, Remade: true}
}

var resourceClaimType = metav1.TypeMeta{APIVersion: resourcev1.SchemeGroupVersion.String(), Kind: "ResourceClaim"}

// DeviceClasses names the class that serves an extended resource, or "" if DRA does not serve it.
type DeviceClasses func(corev1.ResourceName) string

// ServedBy chooses among the classes as the scheduler does. It lists them only once a Pod asks for
// a resource whose name does not tell its class.
func ServedBy(list func() []*resourcev1.DeviceClass) DeviceClasses {
	classes := sync.OnceValue(func() *extendedresourcecache.ExtendedResourceCache {
		known := extendedresourcecache.NewExtendedResourceCache(klog.Background())
		for _, class := range list() {
			known.OnAdd(class, true)
		}
		return known
	})
	return func(name corev1.ResourceName) string {
		if class, isImplicit := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix); isImplicit {
			return class
		}
		if class := classes().GetDeviceClass(name); class != nil {
			return class.Name
		}
		return ""
	}
}

// extendedClaim is the one claim that the scheduler makes for all of a Pod's extended resources that DRA serves.
func (w *Workload) extendedClaim(pods Pods, classes DeviceClasses) (_ Claim, made bool) {
	if classes == nil {
		return Claim{}, false
	}
	claim := &resourcev1.ResourceClaim{TypeMeta: resourceClaimType}
	wanted := ExtendedResources(pods.Spec)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if class, count := classes(name), wanted[name]; class != "" {
			requests := &claim.Spec.Devices.Requests
			*requests = append(*requests, resourcev1.DeviceRequest{
				Name:    fmt.Sprint("container-0-request-", len(*requests)),
				Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count.Value()},
			})
		}
	}
	nameOf := func(replica int32) string { return engine.GeneratedName(pods.Name(replica) + "-extended-resources-") }
	claim.ObjectMeta = metav1.ObjectMeta{
		Namespace: w.Namespace, Name: nameOf(0), OwnerReferences: ownedBy(pods.Name(0)),
		Annotations: map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"},
	}
	const note = "the scheduler makes it if its feature DRAExtendedResource is on, and no device plugin serves the resource on the Pod's node"
	return Claim{
		Object: claim, Controller: scheduler, Owner: w.Owner, Replicas: pods.Count, NameOf: nameOf, Remade: true, Notes: append([]string{note}, pods.Notes...),
	}, len(claim.Spec.Devices.Requests) > 0
}

// ExtendedResources returns what a Pod needs of the resources whose names have a domain.
func ExtendedResources(spec *corev1.PodSpec) corev1.ResourceList {
	// Such a resource must have a limit, which is also its request.
	wanted := resourcehelper.PodLimits(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(wanted, func(name corev1.ResourceName, count resource.Quantity) bool {
		return !strings.Contains(string(name), "/") || count.Sign() <= 0
	})
	return wanted
}

var limitWithDomain = regexp.MustCompile(`"limits"\s*:\s*\{[^}]*/`)

// MentionsExtendedResource looks at a workload's JSON, which is much cheaper than decoding it.
func MentionsExtendedResource(encoded []byte) bool { return limitWithDomain.Match(encoded) }
