package engine_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/randfill"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	policyv1 "github.com/claimcheck/claimcheck/pkg/apis/policy/v1alpha1"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

func policy(t *testing.T, name, spec string) *tenant.ClaimPolicy {
	return &tenant.ClaimPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: solar(t, spec).Spec}
}

func storageRequest(t *testing.T, claim string) engine.ClaimRequest {
	return engine.ClaimRequest{Request: creation("shop", alice), Object: parse[corev1.PersistentVolumeClaim](t, claim)}
}

func admit(t *testing.T, e *engine.Engine, request engine.ClaimRequest) engine.ClaimResult {
	t.Helper()
	result, err := e.Claim(t.Context(), claims.Of(request.Object).Judge(), engine.Admit, request)
	must(t, err)
	return result
}

const (
	allowAll = "enforce: {action: allow, devices: {classes: [{exp: .*}]}}"
	denyFast = "tenantSelector: {}, rules: [{enforce: {storage: {classes: [{exact: [fast]}]}}}]"
)

func TestPoliciesComeInOrderBeforeTheTenantsRules(t *testing.T) {
	for want, test := range map[string]struct{ own, a, b string }{
		"b/0": {"{}", "tenantSelector: {}", "tenantSelector: {}"},
		"a/0": {"{}", "tenantSelector: {}, order: 1", "tenantSelector: {}"},
		"0":   {"rules: [{" + denyAll + "}]", "tenantSelector: {}, order: 9", "tenantSelector: {}"},
	} {
		e := newEngine(t, test.own, policy(t, "a", "{"+test.a+", rules: [{"+allowAll+"}]}"), policy(t, "b", "{"+test.b+", rules: [{"+denyAll+"}]}"),
			policy(t, "other-label", "{order: 99, tenantSelector: {matchLabels: {a: b}}, rules: [{"+allowAll+"}]}"),
			policy(t, "other-name", "{order: 99, tenantSelector: {}, tenantNames: [wind], rules: [{"+allowAll+"}]}"))
		request := deviceRequest(alice, "gpu")
		request.Trace = true
		if result := admit(t, e, request); result.Rule.Place() != want || result.Trace[len(result.Trace)-1].Place() != want {
			t.Errorf("want rule %s, got %+v", want, result.Verdict)
		}
	}
}

func TestNoPolicyWidensAListOrOwnership(t *testing.T) {
	e := newEngine(t, "storageClasses: {allowed: [slow]}", parse[corev1.PersistentVolume](t, "metadata: {name: theirs, labels: {capsule.clastix.io/tenant: wind}}"),
		policy(t, "all", "{tenantSelector: {}, rules: [{mutate: [{storage: {class: fast}}], enforce: {action: allow, storage: {volumes: [{selector: {}}], classes: [{exp: .*}]}}}]}"))
	for claim, want := range map[string]reviewv1.Reason{
		"spec: {storageClassName: fast}": reviewv1.ReasonStorageClassForbidden,
		"spec: {}":                       reviewv1.ReasonStorageClassForbidden,
		"spec: {storageClassName: slow, volumeName: theirs}": reviewv1.ReasonCrossTenantVolume,
		"spec: {storageClassName: slow, volumeName: pv}":     "",
	} {
		if got := admit(t, e, storageRequest(t, claim)); got.Reason != want {
			t.Errorf("%s: got %+v", claim, got.Verdict)
		}
	}
}

func TestOnlyAnUpdateThatBuysSomethingIsJudged(t *testing.T) {
	e := newEngine(t, "{}", policy(t, "p", "{"+denyFast+"}"))
	const stored = "{spec: {storageClassName: fast, volumeName: pv, resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}}"
	for change, allowed := range map[[2]string]bool{
		{"{spec", "{metadata: {labels: {a: b}}, spec"}: true,
		{"1Gi", "1024Mi"}: true,
		{"1Gi", "2Gi"}:    false,
		{"volumeName: pv", "volumeName: pv, volumeAttributesClassName: a"}: false,
	} {
		request := storageRequest(t, strings.Replace(stored, change[0], change[1], 1))
		request.Operation, request.Old = admissionv1.Update, storageRequest(t, stored).Object
		if got := admit(t, e, request); got.Allowed != allowed {
			t.Errorf("%s: got %+v", change[1], got.Verdict)
		}
	}
}

func TestABrokenPolicyDeniesWhatItCouldHaveJudged(t *testing.T) {
	const rules = "rules: [{enforce: {action: allow, storage: {classes: [{exp: .*}]}}}]"
	for spec, want := range map[string]struct {
		path             string
		storage, devices bool
	}{
		rules: {"spec.tenantSelector", true, false},
		"tenantSelector: {matchLabel: {a: b}}, " + rules:                                                                   {"spec.tenantSelector.matchLabel", true, false},
		"tenantSelector: {}, tenantName: [wind], " + rules:                                                                 {"spec.tenantName", true, false},
		"tenantSelector: {}, tenantNames: [wind], order: x, " + rules:                                                      {"spec.order", false, false},
		"tenantSelector: {}, rule: []":                                                                                     {"spec.rule", true, true},
		"tenantSelector: {}, rules: [{enforce: {ingress: {}}}]":                                                            {"spec.rules[0].enforce.ingress", true, true},
		"tenantSelector: {}, rules: [{enforce: {storage: {class: []}}}]":                                                   {"spec.rules[0].enforce.storage.class", true, false},
		"tenantSelector: {}, rules: [{audiences: [], " + allowAll + "}]":                                                   {"spec.rules[0].audiences", false, true},
		"tenantSelector: {}, rules: [{enforce: {conditions: [{expression: claim.sise}], devices: {classes: [{exp: a}]}}}]": {"spec.rules[0].enforce.conditions[0].expression", false, true},
	} {
		broken := policy(t, "p", "{"+spec+"}")
		e := newEngine(t, "{}", broken)
		errs := e.ValidateClaimPolicy(broken)
		storage, devices := admit(t, e, storageRequest(t, "spec: {storageClassName: a}")), admit(t, e, deviceRequest(alice, "gpu"))
		if len(errs) != 1 || errs[0].Field != want.path || storage.Allowed == want.storage || devices.Allowed == want.devices {
			t.Errorf("%s: %v; storage: %+v; devices: %+v", spec, errs, storage.Decision, devices.Decision)
		}
		if message := cmp.Or(storage.Message, devices.Message); message != "" && !strings.Contains(message, want.path+` of ClaimPolicy "p" is invalid`) {
			t.Errorf("%s: %s", spec, message)
		}
	}
}

func TestClaimsAreRefusedUntilThePoliciesAreRead(t *testing.T) {
	state := &memory.Objects{}
	state.Add(shop(t, "{}"), solar(t, "{}"))
	e := engine.New(state.Over(unreadable{policiesErr: errDown}), engine.DefaultOptions())
	if result, err := e.Claim(t.Context(), engine.ResourceClaims, engine.Admit, deviceRequest(alice, "gpu")); !errors.Is(err, errDown) {
		t.Errorf("got %+v, %v", result, err)
	}
}

// The CRD is generated from the types, and the engine reads the text.
func TestTheEngineKnowsEveryKeyOfTheCRD(t *testing.T) {
	var spec policyv1.ClaimPolicySpec
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(func(text *string, _ randfill.Continue) { *text = "a" }).Fill(&spec)
	encoded, err := json.Marshal(spec)
	must(t, err)
	parsed, topics := tenant.ParsePolicy(&tenant.ClaimPolicy{Spec: encoded}), sets.New[tenant.Topic]()
	for _, block := range parsed.Blocks {
		topics.Insert(block.Topic)
		if faults := fmt.Sprint(block.Faults.All()); strings.Contains(faults, "unknown field") {
			t.Error(faults)
		}
	}
	if topics.Len() != 6 {
		t.Errorf("only the topics %v", topics)
	}
}

func TestTheClaimVariable(t *testing.T) {
	devices := func(requests string) engine.Object {
		return parse[resourcev1.ResourceClaimTemplate](t, "spec: {spec: {devices: {requests: ["+requests+"]}}}")
	}
	for expression, claim := range map[string]engine.Object{
		"claim.size == quantity('2048Mi') && claim.accessModes == ['ReadOnlyMany'] && claim.storageClass == 'b' && claim.deviceCount == 0": parse[corev1.PersistentVolumeClaim](t,
			"{metadata: {annotations: {volume.beta.kubernetes.io/storage-class: b}}, spec: {storageClassName: a, accessModes: [ReadOnlyMany], resources: {requests: {storage: 2Gi}}}}"),
		"claim.deviceCount == 6 && claim.storageClass == '' && claim.accessModes == [] && claim.size == quantity('0')": devices(
			"{exactly: {deviceClassName: a}}, {firstAvailable: [{deviceClassName: a, count: 5}, {deviceClassName: a, count: 2}]}"),
		"claim.deviceCount + 1 > 1000000":           devices("{exactly: {deviceClassName: a, count: 9223372036854775807}}, {exactly: {deviceClassName: a, allocationMode: All}}"),
		"[{'size': 1}].all(claim, claim.size == 1)": devices("{exactly: {deviceClassName: a}}"),
	} {
		e := newEngine(t, "{}", policy(t, "p", fmt.Sprintf(
			`{tenantSelector: {}, rules: [{enforce: {message: "Ask\nus.", conditions: [{expression: %q}], storage: {classes: [{exp: .*}]}, devices: {classes: [{exp: .*}]}}}]}`, expression)))
		got := admit(t, e, engine.ClaimRequest{Request: creation("shop", alice), Object: claim})
		if !strings.HasSuffix(got.Message, `is denied by rule 0 of ClaimPolicy "p", because this claim meets its condition 0: Ask us.`) {
			t.Errorf("%s: got %+v", expression, got.Verdict)
		}
	}
}

func TestANamedClusterDefaultIsReplacedBesideCapsule(t *testing.T) {
	class := parse[storagev1.StorageClass](t, "metadata: {name: gp2, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}")
	capsule := parse[tenant.CapsuleConfiguration](t, "metadata: {name: default}")
	for _, test := range []struct {
		list, named string
		objects     []engine.Object
		want        string
	}{
		{"{default: ours}", "gp2", []engine.Object{class, capsule}, "ours"},
		{"{default: ours, allowed: [gp2]}", "gp2", []engine.Object{class, capsule}, "gp2"},
		{"{default: ours}", "other", []engine.Object{class, capsule}, "StorageClassForbidden"},
		{"{allowed: [ours]}", "gp2", []engine.Object{class, capsule}, "StorageClassForbidden"},
		{"{default: ours}", "gp2", []engine.Object{class}, "StorageClassForbidden"},
	} {
		request := storageRequest(t, "spec: {storageClassName: "+test.named+"}")
		result := admit(t, newEngine(t, "storageClasses: "+test.list, test.objects...), request)
		got, _ := engine.StorageClassOf(cmp.Or(result.Mutated, request.Object).(*corev1.PersistentVolumeClaim))
		if cmp.Or(string(result.Reason), got) != test.want || (len(result.Warnings) > 0) != (test.want == "ours") {
			t.Errorf("%+v: got %q, %+v", test, got, result)
		}
	}
}

func TestCapsulesOwnRulesAreLeftAlone(t *testing.T) {
	const rule = `{audience: [{kind: User, name: "{{ deterministicUUID .tenant.metadata.name }}"}], enforce: {%s}}`
	e := newEngine(t, "{}")
	if errs := e.ValidateTenant(solar(t, "rules: ["+fmt.Sprintf(rule, "workloads: {}")+"]"), nil); len(errs) > 0 {
		t.Error(errs)
	}
	if errs := e.ValidateTenant(solar(t, "rules: ["+fmt.Sprintf(rule, "devices: {classes: [{exp: a}]}")+"]"), nil); len(errs) == 0 {
		t.Error("an unknown function passes in a rule on devices")
	}
	e = newEngine(t, `rules: [{enforce: {devices: {classes: [{exact: ['{{ index .namespace.metadata.annotations "gpu" | default "gpu" }}']}]}}}]`)
	if got := admit(t, e, deviceRequest(alice, "gpu")); got.Reason != reviewv1.ReasonDeviceClassDeniedByRule {
		t.Errorf("got %+v", got.Verdict)
	}
}

func TestALimitThatIsWrittenAsAllowGivesAWarning(t *testing.T) {
	const upTo = `{enforce: {action: allow, conditions: [{expression: "claim.size.isLessThan(quantity('1Ti'))"}], storage: {classes: [{exact: [fast]}]}}}`
	for rules, warnings := range map[string]int{upTo: 1, "{enforce: {action: allow, storage: {classes: [{exact: [slow]}]}}}, " + upTo: 0} {
		if got := tenant.PolicyWarnings(policy(t, "p", "{tenantSelector: {}, rules: ["+rules+"]}")); len(got) != warnings {
			t.Errorf("%s: %v", rules, got)
		}
	}
}

func TestALimitNamesTheOwnersThatItDependsOn(t *testing.T) {
	e := newEngine(t, "{owners: [{kind: Group, name: staff}], rules: [{audience: [{kind: Custom, name: TenantOwner}], enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}]}")
	access, err := e.AccessTo(t.Context(), "shop", parse[corev1.PersistentVolume](t, "metadata: {name: pv}"))
	if must(t, err); len(access.Limits) != 1 || access.Limits[0].When != "the caller is Group staff" {
		t.Errorf("got %+v", access)
	}
}
