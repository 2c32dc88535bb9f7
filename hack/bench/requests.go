package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
)

// api is how one kind of claim is named in URLs and reviews.
type api struct {
	path, group, resource, kind, review string
	// forbidden is a claim that no Tenant here allows.
	forbidden func(namespace string) string
}

var (
	storage = api{"api/v1", "", "persistentvolumeclaims", "PersistentVolumeClaim", reviewv1.StorageAccessReviews, foreignVolume}
	devices = api{"apis/resource.k8s.io/v1", "resource.k8s.io", "resourceclaims", "ResourceClaim", reviewv1.DeviceClassReviews, forbiddenDevice}
)

// scenario is one claim, made in each of the namespaces in turn.
type scenario struct {
	name string
	api
	namespaces []string
	claim      func(namespace string) string
	denied     bool
	// inspection is added to a review's spec, and makes the scenario one for reviews only.
	inspection string
}

func dynamicClaim(namespace string) string    { return volumeClaim(namespace, "") }
func namedClaim(namespace string) string      { return volumeClaim(namespace, namespace) }
func allowedDevice(namespace string) string   { return deviceClaim(namespace, oneRequest("bench")) }
func costlyDevice(namespace string) string    { return deviceClaim(namespace, mostRequests()) }
func foreignVolume(namespace string) string   { return volumeClaim(namespace, "bench-free") }
func forbiddenDevice(namespace string) string { return deviceClaim(namespace, oneRequest("other")) }

var (
	home            = []string{"bench"}
	dynamicScenario = scenario{name: "dynamic", api: storage, namespaces: home, claim: dynamicClaim}
	costlyScenario  = scenario{name: "32 x 8 alternatives", api: devices, namespaces: home, claim: costlyDevice}
	volumeScenario  = scenario{name: "volume", api: storage, namespaces: home, claim: namedClaim}
	deviceScenario  = scenario{name: "device", api: devices, namespaces: home, claim: allowedDevice}
)

func scenarios() []scenario {
	list := []scenario{
		dynamicScenario,
		volumeScenario,
		deviceScenario,
		{name: "denial", api: devices, namespaces: home, denied: true, claim: forbiddenDevice},
		{name: "16 templated conditions", api: devices, namespaces: []string{"bench-heavy"}, claim: allowedDevice},
		costlyScenario,
		{name: "trace", api: devices, namespaces: []string{"bench-heavy"}, claim: allowedDevice, inspection: `"trace":true,`},
		{name: "assume", api: storage, namespaces: home, claim: namedClaim,
			inspection: `"assume":{"namespaceLabels":{"a":"b"},"volume":{"metadata":{"name":"bench","labels":{"capsule.clastix.io/tenant":"bench"}}}},`},
	}
	if *tenants == 0 {
		return list
	}
	everywhere := make([]string, *tenants)
	for i := range everywhere {
		everywhere[i] = fmt.Sprintf("t%d-%d", i, i%4)
	}
	return append(list,
		scenario{name: "dynamic, all Tenants", api: storage, namespaces: everywhere, claim: dynamicClaim},
		scenario{name: "10 rules, one Tenant", api: devices, namespaces: everywhere[:1], claim: allowedDevice},
		scenario{name: "10 rules, all Tenants", api: devices, namespaces: everywhere, claim: allowedDevice})
}

// caller makes requests as a service account without special rights.
type caller struct {
	client *http.Client
	host   string
}

func (b *bench) newCaller(ctx context.Context) (caller, error) {
	config, err := b.ServiceAccount(ctx, "bench-free", "bench")
	if err != nil {
		return caller{}, err
	}
	client, err := rest.HTTPClientFor(config)
	return caller{client, strings.TrimSuffix(config.Host, "/")}, err
}

func (c caller) dryRun(s *scenario, namespace string) call {
	made := call{
		client: c.client, url: fmt.Sprintf("%s/%s/namespaces/%s/%s?dryRun=All", c.host, s.path, namespace, s.resource),
		body: []byte(s.claim(namespace)), status: http.StatusCreated, replyMustContain: `"uid"`,
	}
	if s.denied && namespace != "bench-free" {
		made.status, made.replyMustContain = http.StatusForbidden, "denied"
	}
	return made
}

func (c caller) review(s *scenario, namespace string) call {
	return call{
		client: c.client, url: fmt.Sprintf("%s/apis/%s/namespaces/%s/%s", c.host, reviewv1.SchemeGroupVersion, namespace, s.review),
		body: fmt.Appendf(nil, `{"spec":{%s"claim":%s}}`, s.inspection, s.claim(namespace)), status: http.StatusCreated, replyMustContain: s.verdict(),
	}
}

func (s *scenario) verdict() string { return fmt.Sprintf(`"allowed":%v`, !s.denied) }

// admissionReview wraps the object as kube-apiserver has it at validation.
func (s *scenario) admissionReview(namespace string, object []byte) []byte {
	kind := fmt.Sprintf(`{"group":%q,"version":"v1","kind":%q}`, s.group, s.kind)
	resource := fmt.Sprintf(`{"group":%q,"version":"v1","resource":%q}`, s.group, s.resource)
	return fmt.Appendf(nil, `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"5f0c3b0e-8a3c-4c1e-9a55-2f1f0f6b7c11",`+
		`"kind":%[1]s,"resource":%[2]s,"requestKind":%[1]s,"requestResource":%[2]s,"name":"data","namespace":%[3]q,"operation":"CREATE",`+
		`"userInfo":{"username":"system:serviceaccount:bench-free:bench","groups":["system:serviceaccounts","system:serviceaccounts:bench-free","system:authenticated"]},`+
		`"object":%[4]s,"oldObject":null,"dryRun":true,"options":{"kind":"CreateOptions","apiVersion":"meta.k8s.io/v1","dryRun":["All"]}}}`, kind, resource, namespace, object)
}

// patch merges the JSON into the volume, as a dry run. It must set some value to "next".
func (c caller) patch(volume, change string) []call {
	return []call{{
		client: c.client, method: http.MethodPatch, url: c.host + "/api/v1/persistentvolumes/" + volume + "?dryRun=All",
		contentType: "application/merge-patch+json", body: []byte(change), status: http.StatusOK, replyMustContain: `"next"`,
	}}
}

// read gets a volume as the server does.
func (c caller) read(volume string) []call {
	return []call{{
		client: c.client, method: http.MethodGet, url: c.host + "/api/v1/persistentvolumes/" + volume,
		accept: runtime.ContentTypeProtobuf, status: http.StatusOK, replyMustContain: volume,
	}}
}
