package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/claimcheck/claimcheck/pkg/engine"
)

func TestValidateTenant(t *testing.T) {
	classes := func(entries string) string { return "rules: [{enforce: {devices: {classes: [" + entries + "]}}}]" }
	volumes := func(entries string) string { return "rules: [{enforce: {storage: {volumes: [" + entries + "]}}}]" }
	conditions := func(entries string) string {
		return "rules: [{enforce: {conditions: [" + entries + "], storage: {volumes: [{selector: {}}]}}}]"
	}
	const class, volume, condition = "spec.rules[0].enforce.devices.classes", "spec.rules[0].enforce.storage.volumes", "spec.rules[0].enforce.conditions"
	e := newEngine(t, "{}")
	for _, test := range []struct{ spec, fields string }{
		{"{namespaceOptions: {quota: 3}, rules: [{enforce: {workloads: {x: 1}}, permissions: {}}]}", ""},
		{classes(strings.Repeat("{exp: a},", 64)), ""},
		{classes(strings.Repeat("{exp: a},", 65)), class},
		{classes(""), class},
		{"storageclasses: {}", "spec.storageclasses"},
		{"Owners: []", "spec.Owners"},
		{"owners: [{kind: User, Name: alice, clusterRoles: []}]", "spec.owners[0]"},
		{"{owners: [{kind: User, name: alice, Name: Alice}], example.rules: 7}", ""},
		{classes("{exp: '^[a-z0-9-]{1,253}$'}, {exp: '" + strings.Repeat("[a-z]{1,1000}", 275) + "'}"), class + "[1].exp"},
		{"rules: [{mutate: [{Devices: {}}]}]", "spec.rules[0].mutate[0].Devices"},
		{"rules: [{namespaceselector: {}}, {enforce: {Devices: {}}}]", "spec.rules[0].namespaceselector spec.rules[1].enforce.Devices"},
		{classes("{}, {selector: null}"), class + "[0] " + class + "[1]"},
		{classes("{selector: {}, negate: true}"), class + "[0].negate"},
		{classes("{exact: [" + strings.Repeat("a,", 65) + "]}"), class + "[0].exact"},
		{classes("{exact: [ok, Not_OK]}"), class + "[0].exact[1]"},
		{classes("{exact: ['{{ .tenant.metadata.name }}-gpu']}"), ""},
		{classes("{exact: ['{{ .tenant']}"), class + "[0].exact[0]"},
		{classes("{exp: '{{ now }}'}, {exp: '{{ env \"HOME\" }}'}"), class + "[0].exp " + class + "[1].exp"},
		{classes("{exp: " + strings.Repeat("é", 4096) + "}"), ""},
		{classes("{exp: " + strings.Repeat("a", 4097) + "}"), class + "[0].exp"},
		{classes("{exp: '['}"), class + "[0].exp"},
		{classes("{Exp: a}"), class + "[0].Exp"},
		{classes("{selector: {matchExpressions: [{key: a, operator: In}]}}"), class + "[0].selector.matchExpressions[0].values"},
		{volumes("{name: a}, {name: b, selector: null}"), volume + "[0].selector " + volume + "[1].selector"},
		{volumes("{name: a, selector: {}}, {name: a, selector: {}}, {name: a.b, selector: {}}"), volume + "[1].name " + volume + "[2].name"},
		{volumes(strings.Repeat("{selector: {}},", 65)), volume},
		{conditions("{expression: object.spec.dyn}"), ""},
		{conditions("{expression: '1'}, {expression: 'oldObject == null'}, {expression: ' '}"), condition + "[0].expression " + condition + "[1].expression " + condition + "[2].expression"},
		{conditions(strings.Repeat("{expression: 'true'},", 65)), condition},
		{"rules: [{mutate: [{action: replace, devices: {class: a}}]}]", "spec.rules[0].mutate[0].action"},
		{"rules: [{mutate: [" + strings.Repeat("{devices: {class: a}},", 65) + "]}]", "spec.rules[0].mutate"},
		{"{storageClasses: {allowedRegex: '(', default: A}, deviceClasses: {allowd: []}}", "spec.deviceClasses.allowd spec.storageClasses.allowedRegex spec.storageClasses.default"},
	} {
		var fields []string
		errs := e.ValidateTenant(solar(t, test.spec), nil)
		for _, err := range errs {
			fields = append(fields, err.Field)
		}
		if slices.Sort(fields); strings.Join(fields, " ") != test.fields {
			t.Errorf("%.150s:\n got %.500v\nwant %s", test.spec, errs, test.fields)
		}
	}
}

func TestAnUpdateThatLeavesTheRulesAlonePasses(t *testing.T) {
	const broken = "{enforce: {devices: {classes: []}}}"
	e, old := newEngine(t, "{}"), solar(t, "rules: ["+broken+"]")
	if errs := e.ValidateTenant(solar(t, "{cordoned: true, rules: [{enforce: {workloads: {}}}, "+broken+"]}"), old); len(errs) > 0 {
		t.Error(errs)
	}
	if errs := e.ValidateTenant(solar(t, "{deviceClasses: {}, rules: ["+broken+"]}"), old); len(errs) == 0 {
		t.Error("a change to the policy passed with a broken rule")
	}
}

// FuzzTenant holds that no Tenant crashes the engine, and that a valid one without templates never
// gives InvalidPolicy.
func FuzzTenant(f *testing.F) {
	f.Add(`{"rules":[{"enforce":{"action":"allow","conditions":[{"expression":"true"}],"devices":{"classes":[{"exp":"g+","negate":true}]},"storage":{"volumes":[{"selector":{}}]}}}]}`)
	f.Add(`{"rules":[{"audience":[{"kind":"Custom","name":"TenantOwner"}],"mutate":[{"devices":{"class":"{{ .tenant.metadata.name }}"}}]},null,7]}`)
	f.Add(`{"storageClasses":{"allowedRegex":"(","matchLabels":{"":""}},"deviceClasses":{"allowedRegex":"a"},"owners":{}}`)
	f.Add(`{"":{}}`)
	f.Fuzz(func(t *testing.T, spec string) {
		policy := solar(t, "{}")
		policy.Spec = []byte(spec)
		e := newEngine(t, "{}", policy)
		devices, devicesErr := e.Claim(t.Context(), engine.ResourceClaims, engine.Admit, deviceRequest(alice, "gpu"))
		storage, storageErr := e.Claim(t.Context(), engine.VolumeClaims, engine.Admit, volumeRequest())
		must(t, devicesErr)
		must(t, storageErr)
		if len(e.ValidateTenant(policy, nil)) == 0 && !strings.Contains(spec, "{{") && !strings.Contains(spec, `\u`) && (devices.Reason == invalid || storage.Reason == invalid) {
			t.Errorf("a valid Tenant gave %s%s", devices.Detail, storage.Detail)
		}
	})
}
