package e2e

import (
	"cmp"
	"fmt"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/test/kit"
)

func volumeRules(actions ...string) string {
	spec := "rules:"
	for _, action := range actions {
		spec += fmt.Sprintf("\n- enforce: {action: %q, storage: {volumes: [{name: pool, selector: {matchLabels: {pool: imports}}}]}}", action)
	}
	return spec
}

func condition(expression string) string {
	return fmt.Sprintf("rules: [{enforce: {action: allow, conditions: [{expression: %q}], storage: {volumes: [{selector: {}}]}}}]", expression)
}

func TestVolumeAccess(t *testing.T) {
	const imports = "pool=imports"
	for name, test := range map[string]struct {
		policy, labels, claimRef string
		want                     reviewv1.Reason
	}{
		"allow grants":                     {policy: volumeRules("allow"), labels: imports},
		"deny rejects":                     {policy: volumeRules("deny"), labels: imports, want: reviewv1.ReasonVolumeDeniedByRule},
		"deny is the default action":       {policy: volumeRules(""), labels: imports, want: reviewv1.ReasonVolumeDeniedByRule},
		"audit never grants":               {policy: volumeRules("audit"), labels: imports, want: reviewv1.ReasonVolumeNotGranted},
		"a later deny wins":                {policy: volumeRules("allow", "deny"), labels: imports, want: reviewv1.ReasonVolumeDeniedByRule},
		"a later allow wins":               {policy: volumeRules("deny", "allow", "audit"), labels: imports},
		"the selector must match":          {policy: volumeRules("allow"), labels: "pool=other", want: reviewv1.ReasonVolumeNotGranted},
		"an empty list grants nothing":     {policy: "rules: [{enforce: {action: allow, storage: {volumes: []}}}]", want: reviewv1.ReasonVolumeNotGranted},
		"entries are alternatives":         {policy: "rules: [{enforce: {action: allow, storage: {volumes: [{selector: {matchLabels: {a: b}}}, {selector: {}}]}}}]"},
		"own volume, no rule":              {labels: kit.Of("solar@")},
		"own volume, despite a deny":       {policy: volumeRules("deny"), labels: imports + "," + kit.Of("solar@")},
		"another's volume, despite allow":  {policy: condition("true"), labels: kit.Of("wind@"), want: reviewv1.ReasonCrossTenantVolume},
		"an empty label is not absent":     {policy: condition("true"), labels: kit.Of(""), want: reviewv1.ReasonCrossTenantVolume},
		"no label needs a grant":           {want: reviewv1.ReasonVolumeNotGranted},
		"reserved for this claim":          {claimRef: "shop@/data"},
		"reserved for another claim":       {claimRef: "elsewhere/data", want: reviewv1.ReasonVolumeNotGranted},
		"object is the claim":              {policy: condition("object.spec.volumeName == 'pv@' && object.metadata.namespace == 'shop@'")},
		"request is the admission request": {policy: condition("request.operation == 'CREATE' && request.userInfo.username == 'alice' && request.name == 'data'")},
		"volume is the volume":             {policy: condition("volume != null && volume.kind == 'PersistentVolume' && volume.spec.csi.volumeHandle == 'pv@'")},
		"a false condition skips":          {policy: condition("has(volume.spec.claimRef)"), want: reviewv1.ReasonVolumeNotGranted},
		"a failing condition denies":       {policy: condition("volume.spec.claimRef.name == 'x'"), want: reviewv1.ReasonConditionError},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", cmp.Or(test.policy, "{}"), "shop@")
			s.Volume("pv@", test.labels, test.claimRef)
			claim := s.Claim("shop@/data", "volumeName: pv@, storageClassName: disk@")
			claim.Labels = map[string]string{"pool": "imports"} // The claim's labels satisfy no volume selector.
			outcome := s.As("alice").Create(claim).Is(test.want)
			kit.Lacks(t, outcome.Message+outcome.Detail, "wind", "pool=", "elsewhere", "no such key")
		})
	}
}

func TestMissingAndDeletingVolumes(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", condition("true"), "shop@")
	alice := s.As("alice")
	for _, name := range []string{"absent", "../namespaces/default", "a%2Fb"} {
		alice.Create(s.Claim("shop@/data", "volumeName: "+name)).Is(reviewv1.ReasonVolumeNotFound)
	}
	volume := s.NewVolume("pv@", "", "")
	volume.Finalizers = []string{"example.com/hold"}
	s.Create(volume)
	kit.Must(t, s.Client.Delete(t.Context(), volume))
	alice.Create(s.Claim("shop@/data", "volumeName: pv@")).Is(reviewv1.ReasonVolumeDeleting)
}

func TestStaleClaimRefNamesNobody(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}", "shop@")
	volume := s.NewVolume("pv@", "", "shop@/data")
	volume.Spec.ClaimRef.UID = "of-a-deleted-claim"
	s.Create(volume)
	s.As("alice").Create(s.Claim("shop@/data", "volumeName: pv@")).Is(reviewv1.ReasonVolumeNotGranted)
}

const handoffPolicy = `rules:
- namespaceSelector: {matchLabels: {storage-profile: restore}}
  audience: [{kind: Group, name: "system:serviceaccounts:staging@"}]
  enforce:
    action: allow
    conditions:
    - name: handoff
      expression: >-
        request.operation == 'UPDATE' && volume != null && has(volume.spec.claimRef) &&
        volume.spec.claimRef.namespace == 'staging@' && volume.spec.claimRef.name.startsWith(object.metadata.namespace + '-')
    storage: {volumes: [{name: temporary, selector: {}}]}`

func restorer(s *kit.Scene) *kit.Caller {
	return s.As("system:serviceaccount:staging@:velero", "system:serviceaccounts:staging@")
}

func TestRestoreHandoffVerdicts(t *testing.T) {
	const temporary = "staging@/shop@-x7k2p"
	for name, test := range map[string]struct {
		labels, claimRef           string
		owner, unselected, creates bool
		want                       reviewv1.Reason
	}{
		"the restorer hands over":    {claimRef: temporary},
		"the owner may not":          {claimRef: temporary, owner: true, want: reviewv1.ReasonVolumeNotGranted},
		"an unselected namespace":    {claimRef: temporary, unselected: true, want: reviewv1.ReasonVolumeNotGranted},
		"creation":                   {claimRef: temporary, creates: true, want: reviewv1.ReasonVolumeNotGranted},
		"no claimRef":                {want: reviewv1.ReasonVolumeNotGranted},
		"another staging namespace":  {claimRef: "other/shop@-x7k2p", want: reviewv1.ReasonVolumeNotGranted},
		"another prefix":             {claimRef: "staging@/blog-x7k2p", want: reviewv1.ReasonVolumeNotGranted},
		"another Tenant's volume":    {claimRef: temporary, labels: kit.Of("wind@"), want: reviewv1.ReasonCrossTenantVolume},
		"the Tenant's own, as owner": {claimRef: temporary, labels: kit.Of("solar@"), owner: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", handoffPolicy)
			profile, caller := "restore", restorer(s)
			if test.unselected {
				profile = "plain"
			}
			if test.owner {
				caller = s.As("alice")
			}
			s.Namespace("shop@", kit.Of("solar@")+",storage-profile="+profile)
			s.Volume("pv@", test.labels, test.claimRef)
			if test.creates {
				caller.Create(s.Claim("shop@/data", "volumeName: pv@")).Is(test.want)
				return
			}
			claim := s.Claim("shop@/data", "storageClassName: waiting@")
			caller.Create(claim).Is(kit.Allowed)
			if outcome := caller.Bind(claim, "pv@").Is(test.want); outcome.Mutated {
				t.Error("an update changed the selector")
			}
		})
	}
}

func TestTenantTerm(t *testing.T) {
	const term = "{key: capsule.clastix.io/tenant, operator: In, values: [solar@]}"
	for name, test := range map[string]struct{ spec, want string }{
		"dynamic claims get none": {spec: "storageClassName: disk@", want: "null"},
		"volumeName":              {spec: "volumeName: pv@", want: "{matchExpressions: [" + term + "]}"},
		"an empty selector":       {spec: "selector: {}", want: "{matchExpressions: [" + term + "]}"},
		"conflicts are dropped": {
			spec: "selector: {matchLabels: {capsule.clastix.io/tenant: wind, tier: gold}, matchExpressions: [{key: capsule.clastix.io/tenant, operator: Exists}, {key: zone, operator: Exists}]}",
			want: "{matchLabels: {tier: gold}, matchExpressions: [{key: zone, operator: Exists}, " + term + "]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", "{}", "shop@")
			s.Volume("pv@", kit.Of("solar@"), "elsewhere/reserved")
			claim := s.Claim("shop@/data", test.spec)
			s.As("alice").Create(claim).Is(kit.Allowed)
			if diff := gocmp.Diff(*kit.Parse[*metav1.LabelSelector](t, s.Text(test.want)), claim.Spec.Selector); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOutsideAndUnresolvedTenants(t *testing.T) {
	s := newScene(t)
	s.Tenant("solar@", "{}")
	s.Volume("pv@", "", "")
	s.Namespace("free@", "")
	s.Namespace("empty@", kit.Of(""))
	s.Namespace("orphan@", kit.Of("gone@"))
	s.Tenant("wind@", "{}")
	disputed := &corev1.Namespace{ObjectMeta: s.Meta("disputed@", kit.Of("solar@"))}
	uid := s.Admin().Run("kubectl", "get", "tenant", s.Text("wind@"), "-o", "jsonpath={.metadata.uid}")
	disputed.OwnerReferences = *kit.Parse[[]metav1.OwnerReference](t, s.Text("[{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: wind@, uid: "+uid+"}]"))
	s.Create(disputed)

	alice := s.As("alice")
	if alice.Create(s.Claim("free@/data", "volumeName: pv@")).Is(kit.Allowed).Mutated {
		t.Error("a claim outside any Tenant was changed")
	}
	for _, namespace := range []string{"empty@", "orphan@", "disputed@"} {
		kit.Lacks(t, alice.Create(s.Claim(namespace+"/data", "")).Is(reviewv1.ReasonTenantUnresolved).Message, "wind")
		alice.Create(s.DeviceClaim(namespace+"/gpu", "any")).Is(reviewv1.ReasonTenantUnresolved)
	}
	alice.Await(s.Claim("missing@/data", ""), reviewv1.ReasonNamespaceNotFound)
}

func TestStorageClassList(t *testing.T) {
	const (
		names      = "storageClasses: {allowed: [fast]}"
		annotation = corev1.BetaStorageClassAnnotation
	)
	for name, test := range map[string]struct {
		policy, spec, annotated, class string
		want                           reviewv1.Reason
	}{
		"by name, though it does not exist": {policy: names, spec: "storageClassName: fast"},
		"by unanchored expression":          {policy: "storageClasses: {allowedRegex: as}", spec: "storageClassName: fast"},
		"by label":                          {policy: "storageClasses: {matchLabels: {tier: gold}}", spec: "storageClassName: gold@"},
		"by label, missing":                 {policy: "storageClasses: {matchExpressions: [{key: x, operator: DoesNotExist}]}", spec: "storageClassName: absent", want: reviewv1.ReasonStorageClassForbidden},
		"another class":                     {policy: names, spec: "storageClassName: gold@", want: reviewv1.ReasonStorageClassForbidden},
		"the annotation wins":               {policy: names, spec: "storageClassName: fast", annotated: "slow", want: reviewv1.ReasonStorageClassForbidden},
		"no class":                          {policy: names, want: reviewv1.ReasonStorageClassRequired},
		"the empty class":                   {policy: names, spec: `storageClassName: ""`, want: reviewv1.ReasonStorageClassRequired},
		"the empty class with a selector":   {policy: names, spec: `storageClassName: "", selector: {}`},
		"the default is filled in":          {policy: "storageClasses: {default: home}", class: "home"},
		"the default replaces no choice":    {policy: "storageClasses: {default: home}", spec: "storageClassName: absent", want: reviewv1.ReasonStorageClassForbidden},
		"the list comes before the volume":  {policy: names, spec: "storageClassName: slow, volumeName: absent", want: reviewv1.ReasonStorageClassForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Tenant("solar@", test.policy, "shop@")
			s.StorageClass("gold@", "tier=gold")
			claim := s.Claim("shop@/data", test.spec)
			if test.annotated != "" {
				claim.Annotations = map[string]string{annotation: test.annotated}
			}
			s.As("alice").Create(claim).Is(test.want)
			if test.class != "" && *claim.Spec.StorageClassName != test.class {
				t.Errorf("the class is %q", *claim.Spec.StorageClassName)
			}
		})
	}
}
