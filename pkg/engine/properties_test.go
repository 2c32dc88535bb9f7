package engine_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/claimcheck/claimcheck/internal/claims"
	"github.com/claimcheck/claimcheck/internal/state/memory"
	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
	"github.com/claimcheck/claimcheck/pkg/engine"
	"github.com/claimcheck/claimcheck/test/random"
)

// shared keeps compiled expressions from one world to the next.
var shared = engine.New(nil, engine.DefaultOptions())

func engineFor(world *random.World) *engine.Engine {
	state := &memory.Objects{}
	for _, object := range world.Objects() {
		state.Add(object)
	}
	return shared.WithState(state.Over(nil))
}

type sample struct {
	t      *testing.T
	world  *random.World
	engine *engine.Engine
	user   authenticationv1.UserInfo
	object engine.Object
}

// forAll runs the check on 15,000 seeded requests.
func forAll(t *testing.T, check func(sample)) {
	for seed := range uint64(300) {
		world := random.NewWorld(seed)
		e := engineFor(world)
		for range 25 {
			check(sample{t, world, e, random.Users[world.User()], world.VolumeClaim()})
			check(sample{t, world, e, random.Users[world.User()], world.DeviceObject()})
		}
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// run returns the verdict, and the mutated object or nil.
func (s sample) run(stages engine.Stage, trace bool) (reviewv1.Verdict, engine.Object) {
	request := creation(s.object.GetNamespace(), s.user)
	request.Trace = trace
	result, err := s.engine.Claim(s.t.Context(), claims.Of(s.object).Judge(), stages, engine.ClaimRequest{Request: request, Object: s.object})
	must(s.t, err)
	return result.Verdict, result.Mutated
}

func (s sample) outcome() string {
	verdict, _ := s.run(engine.Admit, false)
	return string(verdict.Reason) + verdict.Message
}

func TestTheLabelAloneDecidesAboutALabelledVolume(t *testing.T) {
	own, foreign := 0, 0
	forAll(t, func(s sample) {
		claim, isStorage := s.object.(*corev1.PersistentVolumeClaim)
		verdict, _ := s.run(engine.Admit, false)
		// The class list and the rules on classes have a say of their own.
		if !isStorage || verdict.Tenant == "" || s.world.Tenants[verdict.Tenant].StorageClasses != nil || len(s.world.Policies) > 0 && verdict.Reason != reviewv1.ReasonCrossTenantVolume && !verdict.Allowed {
			return
		}
		for _, volume := range s.world.Volumes {
			owner, labelled := volume.Labels[tenant.Label]
			switch {
			case volume.Name != claim.Spec.VolumeName || !labelled:
			case owner == verdict.Tenant && verdict.Allowed:
				own++
			case owner != verdict.Tenant && verdict.Reason == reviewv1.ReasonCrossTenantVolume:
				foreign++
			default:
				t.Errorf("Tenant %s asked for the volume of %q: %+v", verdict.Tenant, owner, verdict)
			}
		}
	})
	if own < 100 || foreign < 100 {
		t.Errorf("only %d own and %d foreign volumes were asked for", own, foreign)
	}
}

// A volume that Kubernetes may choose for a plain claim is one that every user could have named, or
// one that no rule picks.
func TestTheBinderGivesNoMoreThanEveryUserCouldName(t *testing.T) {
	granted, kept := 0, 0
	forAll(t, func(s sample) {
		claim, isStorage := s.object.(*corev1.PersistentVolumeClaim)
		if !isStorage || claim.Spec.VolumeName == "" || claim.Spec.VolumeName == "absent" {
			return
		}
		volume, err := s.engine.State().Volume(t.Context(), claim.Spec.VolumeName)
		must(t, err)
		if volume.Spec.ClaimRef != nil || volume.DeletionTimestamp != nil {
			return
		}
		plain := claim.DeepCopy()
		plain.Spec.VolumeName = ""
		may, err := s.engine.MayBind(t.Context(), volume, plain)
		must(t, err)
		audit, err := s.engine.AuditVolume(t.Context(), volume)
		must(t, err)
		switch {
		case !audit.Restricted:
		case !may:
			kept++
		default:
			for _, s.user = range random.Users {
				s.user.Groups = append(slices.Clone(s.user.Groups), "system:authenticated")
				verdict, _ := s.run(engine.Validate, false)
				if verdict.Reason == reviewv1.ReasonVolumeNotGranted || verdict.Reason == reviewv1.ReasonVolumeDeniedByRule {
					t.Errorf("the binder may give %s away, but for %s: %s", volume.Name, s.user.Username, verdict.Message)
				}
				if verdict.Rule != nil && verdict.Allowed {
					granted++
				}
			}
		}
	})
	if granted < 100 || kept < 100 {
		t.Errorf("only %d pool volumes were granted, and %d kept", granted, kept)
	}
}

func TestAuditRulesAndTracesChangeNoVerdict(t *testing.T) {
	forAll(t, func(s sample) {
		before := s.outcome()
		traced, _ := s.run(engine.Admit, true)
		if string(traced.Reason)+traced.Message != before {
			t.Errorf("with a trace: %+v; without: %s", traced, before)
		}
		spec := s.world.Tenants[traced.Tenant]
		if spec == nil {
			return
		}
		for i := range spec.Rules {
			if !slices.ContainsFunc(traced.Trace, func(entry reviewv1.RuleTrace) bool { return entry.Policy == "" && int(entry.Index) == i }) {
				t.Errorf("rule %d is not in the trace %+v", i, traced.Trace)
			}
		}
		spec.Rules = append(spec.Rules, s.world.Rule(tenant.ActionAudit))
		s.engine = engineFor(s.world)
		spec.Rules = spec.Rules[:len(spec.Rules)-1]
		if after := s.outcome(); after != before {
			t.Errorf("with an audit rule: %s; without: %s", after, before)
		}
	})
}

func TestMutatingTwiceEqualsMutatingOnce(t *testing.T) {
	forAll(t, func(s sample) {
		whole := s.outcome()
		verdict, once := s.run(engine.Mutate, false)
		s.object = cmp.Or(once, s.object)
		if _, twice := s.run(engine.Mutate, false); twice != nil {
			t.Errorf("mutated again: %+v", twice)
		}
		if verdict.Allowed {
			verdict, _ = s.run(engine.Validate, false)
		}
		if staged := string(verdict.Reason) + verdict.Message; staged != whole {
			t.Errorf("in two stages: %s; at once: %s", staged, whole)
		}
	})
}

func TestNoMessageNamesAnotherTenant(t *testing.T) {
	forAll(t, func(s sample) {
		verdict, _ := s.run(engine.Admit, false)
		for name := range s.world.Tenants {
			if name != verdict.Tenant && strings.Contains(verdict.Message, name) {
				t.Errorf("a message for Tenant %q: %s", verdict.Tenant, verdict.Message)
			}
		}
		if strings.Contains(verdict.Message, "no such key") || strings.Contains(verdict.Message, "staging") {
			t.Errorf("a message with CEL's text or a claimRef: %s", verdict.Message)
		}
	})
}

// No real request may fare better than who-can and diff say that any could, or worse than they say that all do.
func TestAccessBoundsEveryRequest(t *testing.T) {
	reached := map[engine.Reach]int{}
	forAll(t, func(s sample) {
		s.user.Groups = append(slices.Clone(s.user.Groups), "system:authenticated")
		verdict, _ := s.run(engine.Validate, false)
		var things []engine.Object
		if claim, isStorage := s.object.(*corev1.PersistentVolumeClaim); isStorage {
			name, _ := engine.StorageClassOf(claim)
			class, _ := s.engine.State().StorageClass(t.Context(), name)
			volume, _ := s.engine.State().Volume(t.Context(), claim.Spec.VolumeName)
			if class == nil || claim.Spec.Selector != nil || claim.Spec.VolumeAttributesClassName != nil || claim.Spec.VolumeName != "" && (volume == nil || volume.Spec.ClaimRef != nil) {
				return
			}
			if things = append(things, class); volume != nil {
				things = append(things, volume)
			}
		} else {
			for reference := range engine.References(s.object) {
				classes, _ := s.engine.State().DeviceClasses(t.Context(), []string{*reference.Class})
				if len(classes) == 0 {
					return
				}
				things = append(things, classes[*reference.Class])
			}
		}
		least := engine.Always
		for _, thing := range things {
			access, err := s.engine.AccessTo(t.Context(), s.object.GetNamespace(), thing)
			must(t, err)
			least = min(least, access.Reach)
		}
		if verdict.Tenant == "" || len(things) == 0 || verdict.Reason == reviewv1.ReasonConditionError {
			return
		}
		reached[least]++
		if least == engine.Never && verdict.Allowed || least == engine.Always && !verdict.Allowed {
			t.Errorf("the reach is %d, but the verdict on %+v is %+v", least, s.object, verdict)
		}
	})
	if min(reached[engine.Never], reached[engine.Sometimes], reached[engine.Always]) < 100 {
		t.Errorf("reached only %v", reached)
	}
}
