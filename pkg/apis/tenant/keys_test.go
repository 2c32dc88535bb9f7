package tenant

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func solar(t *testing.T, spec string) *Tenant {
	encoded, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	solar := &Tenant{Spec: encoded}
	solar.Name = "solar"
	return solar
}

// brokenParts names the parts of a Tenant that have a fault.
func brokenParts(spec *Spec) string {
	var parts []string
	for name, list := range map[string]*ClassList{"storageClasses": spec.StorageClasses, "deviceClasses": spec.DeviceClasses} {
		if list != nil && len(list.Faults) > 0 {
			parts = append(parts, name)
		}
	}
	if len(spec.OwnerFaults) > 0 {
		parts = append(parts, "owners")
	}
	for _, b := range spec.Blocks {
		if len(b.Faults.All()) > 0 {
			parts = append(parts, []string{"other", "volumes", "classes", "default"}[b.Topic])
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func TestASlipBreaksWhatItWasMeantFor(t *testing.T) {
	const grant = "enforce: {storage: {volumes: [{selector: {}}]}}"
	for spec, want := range map[string]string{
		"storageClass: {}":        "storageClasses",
		"storage_classes: {}":     "storageClasses",
		"storageClassName: a":     "storageClasses",
		"deviceClass: {}":         "deviceClasses",
		"owner: []":               "owners",
		"rule: []":                "classes volumes",
		"rlues: []":               "classes volumes",
		"allowed: [a]":            "classes deviceClasses owners storageClasses volumes",
		"rules: [{mutation: []}]": "default",

		"rules: [{audiences: [], " + grant + "}]":          "volumes",
		"rules: [{namespaceSelectors: {}, " + grant + "}]": "volumes",
		"rules: [{conditions: [], " + grant + "}]":         "classes default volumes",
		"rules: [{enforcement: {}}]":                       "classes volumes",
		"rules: [{enforce: {audiences: []}}]":              "classes volumes",
		"rules: [{enforce: {condition: []}}]":              "classes volumes",
		"rules: [{enforce: {volumes: []}}]":                "classes volumes",
		"rules: [{mutate: [{storage: {}}]}]":               "default",

		"{notes: 1, labels: 1, prefix: 1, storageOptions: 1, ingressClasses: 1, rules: [{name: a, enforce: {scheduling: 1}}]}": "",
	} {
		if got := brokenParts(Parse(solar(t, spec))); got != want {
			t.Errorf("%s breaks %q, want %q", spec, got, want)
		}
	}
}

var places = map[string]level{"{%s: {}}": specLevel, "rules: [{%s: {}}]": ruleLevel, "rules: [{enforce: {%s: {}}}]": enforceLevel}

func TestCapsulesKeysPassWithoutAWord(t *testing.T) {
	for place, l := range places {
		for _, key := range l.capsule {
			written := solar(t, fmt.Sprintf(place, key))
			if broken, warnings := brokenParts(Parse(written)), Warnings(written); broken != "" || len(warnings) > 0 {
				t.Errorf("%s: breaks %q, and warns %v", written.Spec, broken, warnings)
			}
		}
	}
}

func TestEverySlipOfOneLetterIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for place, l := range places {
		for range 300 {
			key := l.ours[random.IntN(len(l.ours))]
			at, letter := random.IntN(len(key)-1), string(rune('a'+random.IntN(26)))
			for _, slip := range []string{key[:at] + key[at+1:], key[:at] + letter + key[at:], key[:at] + letter + key[at+1:], key[:at] + key[at+1:at+2] + key[at:at+1] + key[at+2:]} {
				if written := solar(t, fmt.Sprintf(place, slip)); slip != key && brokenParts(Parse(written)) == "" {
					t.Fatalf("%s passes", written.Spec)
				}
			}
		}
	}
}

func TestWarnings(t *testing.T) {
	const devices = "devices: {classes: [{exp: a}]}"
	for rule, want := range map[string]string{
		"{enforce: {" + devices + "}}": "",
		"{audience: []}":               "spec.rules[0]",
		"{enforce: {action: deny}}":    "spec.rules[0].enforce",
		"{enforce: {storage: {}}}":     "spec.rules[0].enforce.storage",
		"{enforce: {devices: {}}}":     "spec.rules[0].enforce.devices",
		"{mutate: [{action: merge}]}":  "spec.rules[0].mutate[0]",
		"{enforce: {action: allow, devices: {classes: [{exp: '{{ .namespace.metadata.labels.gpu }}'}]}}}":              "spec.rules[0].enforce",
		"{enforce: {action: allow, devices: {classes: [{exp: '{{ .namespace.metadata.name }}'}]}}}":                    "",
		"{enforce: {conditions: [{expression: 'false'}], " + devices + "}}":                                            "spec.rules[0].enforce",
		"{enforce: {storage: {volumes: [{selector: {matchLabels: {capsule.clastix.io/tenant: wind}}}]}}}":              "spec.rules[0].enforce.storage.volumes[0]",
		"{namespaceSelector: {matchLabels: {capsule.clastix.io/tenant: wind}}, enforce: {" + devices + "}}":            "spec.rules[0].namespaceSelector",
		"{namespaceSelector: {matchLabels: {capsule.clastix.io/tenant: solar, env: dev}}, enforce: {" + devices + "}}": "",
	} {
		var paths []string
		for _, warning := range Warnings(solar(t, "rules: ["+rule+"]")) {
			paths = append(paths, warning.Path.String())
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: warns of %q, want %q", rule, got, want)
		}
	}
}
