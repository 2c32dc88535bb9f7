package engine_test

import (
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/state/memory"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
)

// volumeWorld has solar with shop and the younger reborn, wind with turbines, and free and the
// younger fresh outside both. Each has the Pending claim "data", and shop also the Bound claim "bound".
func volumeWorld(t *testing.T, solarSpec string) *engine.Engine {
	state := &memory.Objects{}
	wind := solar(t, "{}")
	wind.Name = "wind"
	state.Add(solar(t, solarSpec), wind, parse[corev1.PersistentVolumeClaim](t, "{metadata: {namespace: shop, name: bound, uid: live}, spec: {volumeName: pv}, status: {phase: Bound}}"))
	for name, owner := range map[string]string{"shop": "solar", "reborn": "solar", "turbines": "wind", "free": "", "fresh": ""} {
		namespace := parse[corev1.Namespace](t, "metadata: {creationTimestamp: '2020-01-01T00:00:00Z', name: "+name+"}")
		if name == "reborn" || name == "fresh" {
			namespace.CreationTimestamp.Time = namespace.CreationTimestamp.AddDate(2, 0, 0)
		}
		if owner != "" {
			namespace.Labels = map[string]string{tenant.Label: owner}
		}
		state.Add(namespace, parse[corev1.PersistentVolumeClaim](t, "metadata: {name: data, uid: live, namespace: "+name+"}"))
	}
	options := engine.DefaultOptions()
	options.HandoverUsers = []string{"cdi"}
	return engine.New(state.Over(nil), options)
}

const poolRule = "rules: [{enforce: {action: allow, storage: {volumes: [{selector: {matchLabels: {pool: imports}}}]}}}]"

// volume reads words: "@TENANT", "NAMESPACE/CLAIM" with perhaps "/UID", and those of the switch.
func volume(t *testing.T, words string) *corev1.PersistentVolume {
	v := parse[corev1.PersistentVolume](t, "metadata: {name: pv, creationTimestamp: '2021-01-01T00:00:00Z', labels: {}, annotations: {}}")
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "pool":
			v.Labels["pool"] = "imports"
		case "chosen":
			v.Annotations["pv.kubernetes.io/bound-by-controller"] = "yes"
		case "provisioned":
			v.Annotations["pv.kubernetes.io/provisioned-by"] = "disks.example.com"
		case "local":
			v.Annotations["pv.kubernetes.io/provisioned-by"] = "local-volume-provisioner-node-1"
		case "marked":
			v.Annotations[engine.FormerClaimAnnotation] = "gone/data"
		case "released":
			v.Status.Phase = corev1.VolumeReleased
		case "held":
			v.Spec.ClaimRef = engine.HoldFrom("any")
		default:
			if owner, isLabel := strings.CutPrefix(word, "@"); isLabel {
				v.Labels[tenant.Label] = owner
				continue
			}
			parts := strings.Split(word+"/", "/")
			v.Spec.ClaimRef = parse[corev1.ObjectReference](t, fmt.Sprintf("{namespace: %s, name: %s, uid: %q}", parts[0], parts[1], parts[2]))
		}
	}
	return v
}

func TestOwnership(t *testing.T) {
	e := volumeWorld(t, poolRule)
	for words, want := range map[string]engine.Standing{
		"":                       engine.InOrder,
		"@solar held":            engine.InOrder,
		"@solar shop/data/stale": engine.InOrder,
		"@solar gone/data/stale": engine.InOrder,
		"@solar free/data":       engine.Contradicted,
		"@wind shop/data/live":   engine.Contradicted,
		"@wind shop/bound":       engine.Contradicted,
		"@wind shop/bound/live":  engine.Mislabelled,

		"reborn/next":                     engine.Unlabelled,
		"reborn/data/live":                engine.Unlabelled,
		"shop/data/stale":                 engine.Unlabelled,
		"shop/data/stale chosen":          engine.Unlabelled,
		"shop/data/stale chosen pool":     engine.Orphaned,
		"reborn/data/stale":               engine.Orphaned,
		"reborn/data/stale marked":        engine.InOrder,
		"gone/data/stale released":        engine.Orphaned,
		"fresh/data/stale released":       engine.Orphaned,
		"free/data/stale released chosen": engine.Orphaned,
		"chosen":                          engine.Orphaned,
		"chosen marked":                   engine.InOrder,
		"fresh/data/live":                 engine.InOrder,
		"free/data/stale released":        engine.InOrder,
		"shop/data/live chosen pool":      engine.Unlabelled,
		"shop/bound/live chosen marked":   engine.Unlabelled,
		"shop/data/live chosen marked":    engine.Misbound,
		"turbines/data/live chosen pool":  engine.Misbound,
		"turbines/data/live provisioned":  engine.Unlabelled,
		"turbines/data/live chosen local": engine.Unlabelled,
	} {
		if got, err := e.Ownership(t.Context(), volume(t, words)); got.Standing != want || err != nil {
			t.Errorf("%q: got %+v, %v; want standing %d", words, got, err, want)
		}
	}
}

func TestBindingGuard(t *testing.T) {
	const crossing, notGranted = "CrossTenantVolume", "VolumeNotGranted"
	e, capsule := volumeWorld(t, poolRule), engine.DefaultOptions().Controller
	for _, test := range []struct{ user, from, to, want string }{
		{"", "@solar", "@solar shop/data/live", ""},
		{"", "@solar", "@solar turbines/data/live", crossing},
		{"", "@solar", "@solar free/data", crossing},
		{"", "@solar", "@solar gone/data", crossing},
		{"", "@solar", "turbines/data", crossing},
		{"", "@solar held", "@solar turbines/data", crossing},
		{"", "@solar turbines/data", "@solar turbines/data/live", crossing},
		{"", "@solar", "@solar held", ""},
		{"", "@solar", "@wind turbines/data", ""},
		{"", "@solar shop/data/stale", "@solar", "warning"},
		{"cdi", "@solar shop/data", "@solar turbines/data", "label wind"},
		{"cdi", "@solar shop/data", "@solar free/data", "unlabel"},

		{"", "", "turbines/data/live chosen", "label wind"},
		{"", "local", "local turbines/data/live chosen", "label wind"},
		{"", "pool", "pool shop/data/live chosen", "label solar"},
		{"", "pool", "pool free/data/live chosen", ""},
		{"", "pool", "pool turbines/data/live chosen", notGranted},
		{"", "pool", "pool turbines/deleted/stale chosen", notGranted},
		{"", "pool chosen", "pool chosen turbines/data", "label wind"},
		{"", "pool chosen", "pool shop/data/live chosen", notGranted},
		{"", "provisioned", "provisioned shop/data/live chosen", notGranted},
		{"", "marked", "marked shop/bound/live chosen", "label solar"},
		{"", "shop/data/stale", "", "label solar"},
		{"", "gone/data/stale released", "released", "mark gone/data"},
		{"", "free/data/live provisioned", "provisioned shop/data/live", "label solar"},

		{capsule, "shop/next", "@solar shop/next", ""},
		{capsule, "@wind shop/bound/live", "@solar shop/bound/live", ""},
		{capsule, "@wind reborn/next", "@solar reborn/next", crossing},
		{capsule, "reborn/data/stale", "@solar reborn/data/stale", crossing},
		{capsule, "pool chosen turbines/data/live", "@wind pool chosen turbines/data/live", crossing},
		{"", "@wind reborn/next", "@solar reborn/next", ""},
	} {
		result, err := e.VolumeChange(t.Context(), engine.Admit, engine.VolumeUpdate{
			User: authenticationv1.UserInfo{Username: test.user}, Old: volume(t, test.from), Volume: volume(t, test.to),
		})
		must(t, err)
		got := string(result.Reason)
		for text, applies := range map[string]bool{
			"label " + result.Owner: result.Owner != "", "unlabel": result.Disowned, "mark " + result.FormerClaim: result.FormerClaim != "", "warning": result.Warning != "",
		} {
			if applies {
				got += text
			}
		}
		if got != test.want {
			t.Errorf("%q to %q by %q: got %q, want %q", test.from, test.to, test.user, got, test.want)
		}
	}
}

func TestWhatCoversAPlainClaim(t *testing.T) {
	const pool = "storage: {volumes: [{selector: {matchLabels: {pool: imports}}}]}"
	const allow, forBob = "enforce: {action: allow, " + pool + "}", "audience: [{kind: User, name: bob}], "
	when := func(expression string) string {
		return fmt.Sprintf("{enforce: {action: allow, conditions: [{expression: %q}], %s}}", expression, pool)
	}
	selecting := func(value string) string {
		return "{" + forBob + "enforce: {storage: {volumes: [{selector: {matchLabels: {pool: '" + value + "'}}}]}}}"
	}
	for rules, want := range map[string]bool{
		"{" + allow + "}":          true,
		"{" + forBob + allow + "}": false,
		"{audience: [{kind: Group, name: 'system:authenticated'}], " + allow + "}": true,
		"{" + allow + "}, {" + forBob + "enforce: {" + pool + "}}":                 false,
		"{namespaceSelector: {matchLabels: {env: prod}}, " + allow + "}":           false,
		when("object.spec.volumeName == volume.metadata.name"):                     true,
		when("!has(volume.spec.claimRef)"):                                         true,
		when("request.userInfo.username != 'bob'"):                                 false,
		when("request.userInfo.username != 'bob' || true"):                         true,
		// No rule picks the volume, so it binds as ever.
		"{" + forBob + "enforce: {action: allow, storage: {volumes: [{selector: {}}]}}}": true,
		"{enforce: {action: audit, " + pool + "}}":                                       true,
		selecting("{{ .tenant.metadata.name }}"):                                         true,
		// A template may pick it in another namespace.
		selecting("{{ .namespace.metadata.name }}"): false,
	} {
		claim := parse[corev1.PersistentVolumeClaim](t, "metadata: {namespace: shop, name: data}")
		if got, err := volumeWorld(t, "rules: ["+rules+"]").MayBind(t.Context(), volume(t, "pool held"), claim); got != want || err != nil {
			t.Errorf("%s: got %v, %v", rules, got, err)
		}
	}
}
