package engine_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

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
	if claim, ok := s.object.(*corev1.PersistentVolumeClaim); ok {
		result, err := s.engine.Storage(s.t.Context(), stages, engine.StorageRequest{Request: request, Claim: claim})
		if must(s.t, err); result.Claim == nil {
			return result.Verdict, nil
		}
		return result.Verdict, result.Claim
	}
	result, err := s.engine.Devices(s.t.Context(), stages, engine.DeviceRequest{Request: request, Object: s.object})
	must(s.t, err)
	return result.Verdict, result.Mutated
}

func (s sample) outcome() string {
	verdict, _ := s.run(engine.Admit, false)
	return string(verdict.Reason) + verdict.Message
}

func TestNoRulesGrantAnotherTenantsVolume(t *testing.T) {
	forAll(t, func(s sample) {
		claim, isStorage := s.object.(*corev1.PersistentVolumeClaim)
		verdict, _ := s.run(engine.Admit, false)
		if !isStorage || !verdict.Allowed || verdict.Tenant == "" {
			return
		}
		for _, volume := range s.world.Volumes {
			if owner, labelled := volume.Labels[tenant.Label]; volume.Name == claim.Spec.VolumeName && labelled && owner != verdict.Tenant {
				t.Errorf("Tenant %s was given the volume of %q", verdict.Tenant, owner)
			}
		}
	})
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
			if !slices.ContainsFunc(traced.Trace, func(entry reviewv1.RuleTrace) bool { return int(entry.Index) == i }) {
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
