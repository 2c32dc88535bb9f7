package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/claimcheck/claimcheck/internal/state"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

const (
	denyAll = "enforce: {devices: {classes: [{exp: .*}]}}"
	denied  = reviewv1.ReasonDeviceClassDeniedByRule
	invalid = reviewv1.ReasonInvalidPolicy
	failed  = reviewv1.ReasonConditionError
)

func expectDevice(t *testing.T, e *engine.Engine, user authenticationv1.UserInfo, want reviewv1.Reason) {
	t.Helper()
	result, err := e.Claim(t.Context(), engine.ResourceClaims, engine.Admit, deviceRequest(user, "gpu"))
	must(t, err)
	if result.Reason != want || result.Allowed != (want == "") {
		t.Errorf("got %+v, want reason %q", result.Verdict, want)
	}
}

func TestAudiences(t *testing.T) {
	configuration := parse[tenant.CapsuleConfiguration](t, `{metadata: {name: default}, spec: {
administrators: [{kind: Group, name: admins}], users: [{kind: User, name: u1}], userNames: [u2], userGroups: [users]}}`)
	for _, test := range []struct {
		audience, user, group string
		addressed             bool
	}{
		{"kind: User, name: alice", "alice", "", true},
		{"kind: User, name: alice", "Alice", "alice", false},
		{"kind: Group, name: staff", "staff", "", false},
		{"kind: Group, name: staff", "bob", "staff", true},
		{"kind: ServiceAccount, name: 'system:serviceaccount:a:b'", "system:serviceaccount:a:b", "", true},
		{"kind: Custom, name: TenantOwner", "owner", "", true},
		{"kind: Custom, name: TenantOwner", "bob", "promoted", true},
		{"kind: Custom, name: TenantOwner", "bob", "admins", false},
		{"kind: Custom, name: Administrator", "bob", "admins", true},
		{"kind: Custom, name: Administrator", "u1", "", false},
		{"kind: Custom, name: CapsuleUser", "u1", "", true},
		{"kind: Custom, name: CapsuleUser", "u2", "", true},
		{"kind: Custom, name: CapsuleUser", "bob", "users", true},
		{"kind: Custom, name: CapsuleUser", "owner", "", false},
		{"kind: Custom, name: Controller", "system:serviceaccount:capsule-system:capsule", "", true},
		{"kind: Custom, name: Controller", "bob", "admins", false},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			policy := solar(t, "{owners: [{kind: User, name: owner, clusterRoles: [admin]}], rules: [{audience: [{"+test.audience+"}], "+denyAll+"}]}")
			policy.Status = []byte(`{"owners":[{"kind":"Group","name":"promoted"}]}`)
			want := map[bool]reviewv1.Reason{true: denied}[test.addressed]
			expectDevice(t, newEngine(t, "{}", policy, configuration), authenticationv1.UserInfo{Username: test.user, Groups: []string{test.group}}, want)
		})
	}
}

func TestConditions(t *testing.T) {
	const (
		raises  = "object.absent == 1"
		long    = "lists.range(3000).map(i, 'x').join()"
		hundred = "lists.range(100)"
		runaway = hundred + ".all(a, " + hundred + ".all(b, " + hundred + ".all(c, " + hundred + ".all(d, true))))"
		costly  = hundred + ".all(a, " + hundred + ".all(b, a + b >= 0))"
	)
	for name, test := range map[string]struct {
		action      string
		expressions []string
		want        reviewv1.Reason
	}{
		"all true":                             {"deny", []string{"true", "object.metadata.name == 'gpu'"}, denied},
		"one false":                            {"deny", []string{"true", "false"}, ""},
		"an error":                             {"deny", []string{"true", raises}, failed},
		"false outranks an earlier error":      {"deny", []string{raises, "false"}, ""},
		"an error in an audit rule":            {"audit", []string{raises}, failed},
		"a dyn result that is not Boolean":     {"deny", []string{"object.metadata.name"}, failed},
		"Kubernetes' libraries":                {"deny", []string{"quantity('1Gi').isGreaterThan(quantity('1Mi')) && 'a-b'.split('-').size() == 2"}, denied},
		"the limit of one expression":          {"deny", []string{runaway}, failed},
		"strings that cost nothing as written": {"deny", []string{"lists.range(250).all(a, lists.range(250).all(b, !(request.name in ['a', 'b', 'c'])))"}, denied},
		"within the request's limit":           {"deny", []string{costly, costly}, denied},
		"the limit of the request":             {"deny", strings.Split(strings.Repeat(costly+"\n", 40)+"true", "\n"), failed},
		"functions that can grow":              {"deny", []string{"'a-b'.replace('-', '+') + ['a', 'b'].join('/') + ['c'].join() + '%.1f'.format([1.0]) == 'a+ba/bc1.0' && [[1], [2]].flatten().size() == 2"}, denied},
		"a huge range":                         {"deny", []string{"size(lists.range(4000000000)) > 0"}, failed},
		"a huge replacement":                   {"deny", []string{"[" + long + "].all(s, s.replace('', s) != '')"}, failed},
		"a huge join":                          {"deny", []string{"[" + long + "].all(s, lists.range(2000).map(i, s).join() != '')"}, failed},
		"a huge precision":                     {"deny", []string{"'%.999999999f'.format([1.0]) != ''"}, failed},
		"a costly quantity":                    {"deny", []string{"quantity('1e-' + '999999999').isInteger()"}, failed},
		"the same, only tested":                {"deny", []string{"isQuantity('1e-999999999')"}, failed},
		"a pattern that is made at run time":   {"deny", []string{"request.name.matches('^' + 'g.u$') && request.name.find('p' + '.') == 'pu'"}, denied},
		"a huge one":                           {"deny", []string{"request.name.matches(lists.range(275).map(i, '[a-z]{1,1000}').join())"}, failed},
		"a huge one to find":                   {"deny", []string{"request.name.findAll(lists.range(275).map(i, '[a-z]{1,1000}').join()) == []"}, failed},
		"a huge one as written":                {"deny", []string{"request.name.matches('" + strings.Repeat("[a-z]{1,1000}", 275) + "')"}, invalid},
		"one that does not compile":            {"deny", []string{"1 +"}, invalid},
	} {
		t.Run(name, func(t *testing.T) {
			var conditions string
			for _, expression := range test.expressions {
				conditions += fmt.Sprintf("{expression: %q},", expression)
			}
			expectDevice(t, newEngine(t, fmt.Sprintf("rules: [{enforce: {action: %s, conditions: [%s], devices: {classes: [{exp: .*}]}}}]", test.action, conditions)), alice, test.want)
		})
	}
}

func TestTemplates(t *testing.T) {
	const team = ".namespace.metadata.annotations.team"
	exp := func(text string) string { return fmt.Sprintf("devices: {classes: [{exp: %q}]}", text) }
	for name, test := range map[string]struct {
		enforce, annotation string
		want                reviewv1.Reason
	}{
		"a plain annotation in exp":      {exp("^{{ " + team + " }}$"), "gpu", denied},
		"an annotation that is a regexp": {exp("^{{ " + team + " }}$"), "x|.*", invalid},
		"the same, through index":        {exp(`{{ index .namespace.metadata.annotations "team" }}`), "x|.*", invalid},
		"the same, through range":        {exp(`{{ range .namespace.metadata.annotations }}{{ . }}{{ end }}`), "x|.*", invalid},
		"the same, in a condition":       {`conditions: [{expression: "'{{ ` + team + ` }}' == 'x'"}], ` + exp(".*"), "' != 'x' || '", invalid},
		"an annotation that is not read": {exp("{{ .namespace.metadata.labels.tier | replace \"gold\" \"gpu\" }}"), "x|.*", denied},
		"YAML in a value stays a value":  {`devices: {classes: [{exact: ["{{ ` + team + ` }}"]}]}`, `a"], negate: true, exact: ["b`, invalid},
		"the result is checked as typed": {exp(`{{ print "(" }}`), "", invalid},
		"a missing key":                  {exp("{{ .tenant.spec.absent }}"), "", invalid},
		"a runaway":                      {exp("{{ range 1000000000 }}{{ end }}"), "", invalid},
	} {
		t.Run(name, func(t *testing.T) {
			expectDevice(t, newEngine(t, "rules: [{enforce: {"+test.enforce+"}}]", shop(t, fmt.Sprintf("{team: %q}", test.annotation))), alice, test.want)
		})
	}
}

func TestARenderingIsOfItsOwnNamespaceAndTenant(t *testing.T) {
	state := &memory.Objects{}
	e := engine.New(state.Over(nil), engine.DefaultOptions())
	for _, test := range []struct {
		template, tenantPrefix, team string
		want                         reviewv1.Reason
	}{
		{".tenant.spec.prefix }}{{ .namespace.metadata.annotations.team", "g", "pu", denied},
		{"", "g", "x", ""},
		{".tenant.spec.prefix }}{{ .namespace.metadata.annotations.team", "x", "pu", ""},
		{".tenant.spec.prefix", "gpu", "x", denied},
		{".tenant.spec.prefix", "x", "x", ""},
	} {
		if test.template != "" {
			state.Add(solar(t, fmt.Sprintf("{prefix: %s, rules: [{enforce: {devices: {classes: [{exp: '^{{ %s }}$'}]}}}]}", test.tenantPrefix, test.template)))
		}
		state.Add(shop(t, "{team: "+test.team+"}"))
		expectDevice(t, e, alice, test.want)
	}

	annotated := solar(t, "rules: [{enforce: {devices: {classes: [{exp: '{{ .tenant.metadata.annotations.a }}'}]}}}]")
	annotated.Annotations = map[string]string{"a": "x|.*"}
	expectDevice(t, newEngine(t, "{}", annotated), alice, invalid)
}

func TestABrokenRuleDeniesOnlyWhatItCouldJudge(t *testing.T) {
	const grant = "{enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}"
	for rule, want := range map[string]struct{ device, volume reviewv1.Reason }{
		"{enforce: {devices: {clases: []}}}":           {device: invalid},
		"{enforce: {storage: {volumes: [{name: a}]}}}": {volume: invalid},
		"{enforce: 7}":                                                                 {invalid, invalid},
		"{enforce: {workloads: 7}}":                                                    {},
		"{mutate: [{devices: {class: 'Not A Name'}}]}":                                 {},
		"{namespaceSelector: {matchLabels: {tier: lead}}, enforce: 7}":                 {},
		"{audience: [{kind: User, name: bob}], enforce: {devices: {classes: []}}}":     {},
		"{audience: [{kind: Robot, name: bob}], " + denyAll + "}":                      {device: invalid},
		"{namespaceSelector: {matchLables: {tier: lead}}, " + denyAll + "}":            {device: invalid},
		"{enforce: {conditions: [{expression: 'false'}], devices: {classes: [{}]}}}":   {},
		"{enforce: {conditions: [{expression: '1 +'}], storage: {volumes: []}}}":       {},
		"{enforce: {conditions: [{expression: 'object.x'}], workloads: {images: []}}}": {},
	} {
		t.Run(rule, func(t *testing.T) {
			e := newEngine(t, "rules: ["+rule+", "+grant+"]")
			expectDevice(t, e, alice, want.device)
			result, err := e.Claim(t.Context(), engine.VolumeClaims, engine.Admit, volumeRequest())
			if must(t, err); result.Reason != want.volume {
				t.Errorf("the volume: got %+v, want %q", result.Verdict, want.volume)
			}
		})
	}
}

// unreadable fails for every object that the test has not given.
type unreadable struct {
	state.Cluster
	policiesErr error
}

var errDown = errors.New("kube-apiserver is down")

func (unreadable) Namespace(context.Context, string) (*corev1.Namespace, error) { return nil, errDown }
func (unreadable) Policy(context.Context, string) (*engine.Policy, error)       { return nil, errDown }
func (unreadable) Volume(context.Context, string) (*corev1.PersistentVolume, error) {
	return nil, errDown
}

func (u unreadable) ClaimPolicies(context.Context) (*engine.ClaimPolicies, error) {
	return nil, u.policiesErr
}

func (unreadable) DeviceClasses(context.Context, []string) (map[string]*resourcev1.DeviceClass, error) {
	return nil, errDown
}

func (unreadable) Configuration(context.Context, string) (*tenant.CapsuleConfiguration, error) {
	return nil, errDown
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	state := &memory.Objects{}
	e := engine.New(state.Over(unreadable{}), engine.DefaultOptions())
	for _, step := range []func(){
		func() {},
		func() { state.Add(shop(t, "{}")) },
		func() { state.Add(solar(t, "deviceClasses: {}")) },
		func() { state.Add(solar(t, "rules: [{audience: [{kind: Custom, name: Administrator}], "+denyAll+"}]")) },
	} {
		step()
		if result, err := e.Claim(t.Context(), engine.ResourceClaims, engine.Admit, deviceRequest(alice, "gpu")); !errors.Is(err, errDown) || result.Allowed {
			t.Errorf("devices: got %+v, %v", result, err)
		}
		if result, err := e.Claim(t.Context(), engine.VolumeClaims, engine.Admit, volumeRequest()); !errors.Is(err, errDown) || result.Allowed {
			t.Errorf("storage: got %+v, %v", result, err)
		}
	}
}
