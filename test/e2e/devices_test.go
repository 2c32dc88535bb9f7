package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/kit"
)

// classRules takes pairs of an action and its entries.
func classRules(pairs ...string) string {
	spec := "rules:"
	for pair := range slices.Chunk(pairs, 2) {
		spec += fmt.Sprintf("\n- enforce: {action: %q, devices: {classes: [%s]}}", pair[0], pair[1])
	}
	return spec
}

const gpuPolicy = `rules:
- enforce: {action: deny, devices: {classes: [{exp: ".*"}]}}
- namespaceSelector: {matchLabels: {device-profile: gpu}}
  enforce:
    action: allow
    devices: {classes: [{exact: [solar-gpu@]}, {exp: "^solar-gpu@-[a-z0-9-]+$"}, {selector: {matchLabels: {owner: solar, pool: gpu}}}]}
- namespaceSelector: {matchLabels: {device-profile: gpu}}
  enforce: {action: deny, devices: {classes: [{selector: {matchLabels: {quarantined: "true"}}}]}}`

// inEveryForm makes the request as a claim and as a template, in both API versions.
func inEveryForm(s *kit.Scene, caller *kit.Caller, namespace string, classes []string, want reviewv1.Reason) {
	s.T.Helper()
	for i, version := range []string{s.DeviceAPIVersion(), "resource.k8s.io/v1beta2"} {
		claim := s.DeviceClaim(fmt.Sprint(namespace, "/form-", i), classes...)
		claim.APIVersion = version
		claim.Labels = map[string]string{"tier": "gold"} // The claim's labels satisfy no class selector.
		caller.Create(kit.TemplateOf(claim.DeepCopy())).Is(want)
		caller.Create(claim).Is(want)
	}
}

func TestDeviceClasses(t *testing.T) {
	const (
		denied     = reviewv1.ReasonDeviceClassDeniedByRule
		notAllowed = reviewv1.ReasonDeviceClassNotAllowed
		forbidden  = reviewv1.ReasonDeviceClassForbidden
		notFound   = reviewv1.ReasonDeviceClassNotFound
		gold       = "{selector: {matchLabels: {tier: gold}}}"
	)
	for name, test := range map[string]struct {
		policy, classes string
		want            reviewv1.Reason
	}{
		"no rule":                             {"{}", "absent", kit.Allowed},
		"no request":                          {classRules("deny", "{exp: .*}"), "", kit.Allowed},
		"allow matches":                       {classRules("allow", "{exact: [plain@]}"), "plain@", kit.Allowed},
		"allow makes an allow-list":           {classRules("allow", "{exact: [plain@]}"), "gold@", notAllowed},
		"deny rejects":                        {classRules("deny", "{exact: [plain@]}"), "plain@", denied},
		"deny is the default action":          {classRules("", "{exact: [plain@]}"), "plain@", denied},
		"deny leaves the rest":                {classRules("deny", "{exact: [plain@]}"), "gold@", kit.Allowed},
		"a later allow overrides":             {classRules("deny", "{exp: .*}", "allow", "{exact: [plain@]}"), "plain@", kit.Allowed},
		"audit satisfies no allow-list":       {classRules("allow", "{exact: [gold@]}", "audit", "{exp: .*}"), "plain@", notAllowed},
		"audit restricts nothing":             {classRules("audit", "{exp: .*}"), "plain@", kit.Allowed},
		"exp is unanchored":                   {classRules("allow", "{exp: lai}"), "plain@", kit.Allowed},
		"exp can be anchored":                 {classRules("allow", "{exp: ^lai}"), "plain@", notAllowed},
		"negate inverts both names":           {classRules("deny", "{exact: [gold@], exp: ^plain, negate: true}"), "gold@ plain@", kit.Allowed},
		"negate matches the rest":             {classRules("deny", "{exact: [gold@], negate: true}"), "plain@", denied},
		"negate spares the selector":          {classRules("deny", "{exact: [gold@], negate: true, selector: {matchLabels: {tier: gold}}}"), "gold@", denied},
		"matchLabels":                         {classRules("allow", gold), "gold@", kit.Allowed},
		"matchLabels reads the class":         {classRules("allow", gold), "plain@", notAllowed},
		"matchExpressions adds":               {classRules("allow", "{selector: {matchLabels: {tier: gold}, matchExpressions: [{key: x, operator: Exists}]}}"), "gold@", notAllowed},
		"an empty selector matches all":       {classRules("allow", "{selector: {}}"), "plain@", kit.Allowed},
		"names need no class":                 {classRules("allow", "{exact: [absent]}"), "absent", kit.Allowed},
		"a selector needs every class":        {classRules("allow", "{exact: [absent]}", "deny", gold), "absent", notFound},
		"an audit selector needs none":        {classRules("audit", gold), "absent", kit.Allowed},
		"a second request":                    {classRules("allow", gold), "gold@ plain@", notAllowed},
		"a fallback":                          {classRules("allow", gold), "gold@|plain@", notAllowed},
		"the list, by name":                   {"deviceClasses: {allowed: [gold@]}", "gold@", kit.Allowed},
		"the list of names only":              {"deviceClasses: {allowed: [gold@]}", "plain@", forbidden},
		"the list, a second request":          {"deviceClasses: {matchLabels: {tier: gold}}", "gold@ plain@", forbidden},
		"the list, a fallback":                {"deviceClasses: {allowedRegex: gold}", "gold@|plain@", forbidden},
		"the list needs the class":            {"deviceClasses: {allowed: [absent]}", "absent", notFound},
		"an empty list needs only that":       {"deviceClasses: {}", "plain@", kit.Allowed},
		"no rule widens the list":             {"deviceClasses: {allowed: [gold@]}\n" + classRules("allow", "{exp: .*}"), "plain@", forbidden},
		"a false condition drops the list":    {`rules: [{enforce: {action: allow, conditions: [{expression: "volume != null"}], devices: {classes: [{exact: [x]}]}}}]`, "plain@", kit.Allowed},
		"another audience drops the list":     {"rules: [{audience: [{kind: User, name: Alice}], enforce: {action: allow, devices: {classes: [{exact: [x]}]}}}]", "plain@", kit.Allowed},
		"a template":                          {classRules("allow", `{exact: ['{{ .tenant.metadata.name | replace "solar" "gold" }}']}`), "gold@", kit.Allowed},
		"a template with a missing key":       {classRules("allow", `{exact: ['{{ .namespace.metadata.labels.absent }}']}`), "gold@", reviewv1.ReasonInvalidPolicy},
		"a default":                           {"rules: [{mutate: [{devices: {class: gold@}}]}]", "|plain@ |", kit.Allowed},
		"a default must pass":                 {classRules("deny", gold) + "\n- mutate: [{devices: {class: gold@}}]", "|plain@", denied},
		"the first default that applies wins": {classRules("allow", gold) + "\n- mutate: [{conditions: [{expression: 'false'}], devices: {class: a}}, {devices: {class: gold@}}, {devices: {class: b}}]", "|", kit.Allowed},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", test.policy)
			s.Namespace("lab@", kit.Of("solar@")+",tier=gold")
			s.DeviceClass("plain@", "")
			s.DeviceClass("gold@", "tier=gold")
			inEveryForm(s, s.As("alice"), "lab@", strings.Fields(test.classes), test.want)
		})
	}
}

func TestGPUProfile(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", gpuPolicy, "web@")
	s.Tenant("wind@", "{}", "turbines@")
	s.Namespace("lab@", kit.Of("solar@")+",device-profile=gpu")
	for name, labels := range map[string]string{
		"solar-gpu@": "", "solar-gpu@-h100": "", "other@": "", "half@": "pool=gpu", "pooled@": "owner=solar,pool=gpu", "solar-gpu@-bad": "quarantined=true",
	} {
		s.DeviceClass(name, labels)
	}
	alice := s.As("alice")
	alice.DryRun = []string{"All"}
	for _, test := range []struct {
		namespace, class string
		deniedBy         int32
	}{
		{"web@", "solar-gpu@", 0},
		{"lab@", "solar-gpu@", -1},
		{"lab@", "solar-gpu@-h100", -1},
		{"lab@", "pooled@", -1},
		{"lab@", "half@", 0},
		{"lab@", "solar-gpu@-bad", 2},
		{"lab@", "solar-gpu@|other@", 0},
		{"turbines@", "other@", -1},
	} {
		if test.deniedBy < 0 {
			inEveryForm(s, alice, test.namespace, []string{test.class}, kit.Allowed)
			continue
		}
		inEveryForm(s, alice, test.namespace, []string{test.class}, reviewv1.ReasonDeviceClassDeniedByRule)
		if rule := alice.Create(s.DeviceClaim(test.namespace+"/gpu", test.class)).Rule; rule.Index != test.deniedBy {
			t.Errorf("%+v: denied by %+v", test, rule)
		}
	}

	var got []string
	for _, class := range alice.Create(s.DeviceClaim("lab@/gpu", "other@", "solar-gpu@|other@")).Classes {
		got = append(got, fmt.Sprint(class.Request, " ", class.Allowed))
	}
	if want := []string{"r0 false", "r1/a0 true", "r1/a1 false"}; !slices.Equal(got, want) {
		t.Errorf("classes: got %q, want %q", got, want)
	}
}

func TestChangesAffectOnlyLaterClaims(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", classRules("allow", "{selector: {matchLabels: {tier: gold}}}"), "lab@")
	class := s.DeviceClass("gold@", "tier=gold")
	alice := s.As("alice")
	existing := s.DeviceClaim("lab@/old", "gold@")
	alice.Create(existing).Is(kit.Allowed)

	kit.Must(t, s.Patch(class, `{"metadata":{"labels":{"tier":"lead"}}}`))
	alice.Await(s.DeviceClaim("lab@/new", "gold@"), reviewv1.ReasonDeviceClassNotAllowed)
	alice.Create(s.DeviceClaim("lab@/new", "gold@")).Is(reviewv1.ReasonDeviceClassNotAllowed)
	kit.Must(t, s.Patch(existing, `{"metadata":{"labels":{"still":"mine"}}}`))
	kit.Must(t, kit.InOwnVersion(existing, func(sent client.Object) error { return s.Client.Delete(t.Context(), sent) }))

	s.Tenant("solar@", "owners: []")
	alice.Await(s.DeviceClaim("lab@/new", "gold@"), kit.Allowed)
}

func TestAuditEvents(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", classRules("audit", "{exp: .*}", "deny", "{exact: [bad]}")+
		"\n- enforce: {action: audit, storage: {volumes: [{name: imports, selector: {}}]}}", "lab@")
	s.Volume("pv@", "", "")
	alice, rehearsal := s.As("alice"), s.As("alice")
	rehearsal.DryRun = []string{"All"}
	rehearsal.Create(s.DeviceClaim("lab@/dry", "good")).Is(kit.Allowed)

	for _, test := range []struct {
		object engine.Object
		want   reviewv1.Reason
		event  string
	}{
		{s.DeviceClaim("lab@/allowed", "good", "fine"), kit.Allowed, "rule 0"},
		{s.DeviceClaim("lab@/denied", "bad"), reviewv1.ReasonDeviceClassDeniedByRule, "rule 0"},
		{s.Claim("lab@/data", "volumeName: pv@"), reviewv1.ReasonVolumeNotGranted, `rule 2 ("imports")`},
	} {
		if audits := alice.Create(test.object).Is(test.want).Audits; len(audits) != 1 {
			t.Errorf("the review's audits are %v", audits)
		}
		kit.Contains(t, s.WaitForEvent("lab@", test.object.GetName(), "NamespaceRuleAudit"), test.event, "alice")
	}
	// Events are sent in order, so any for the dry run or for a review would be here by now.
	for name, want := range map[string]int{"dry": 0, "allowed": 1, "denied": 1} {
		if got := s.Events("lab@", name, "NamespaceRuleAudit"); len(got) != want {
			t.Errorf("%s has the events %q", name, got)
		}
	}
}
