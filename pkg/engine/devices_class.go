package engine

import (
	"cmp"
	"fmt"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// validate gives a verdict on every reference. The first denial is the claim's.
func (j deviceClaims) validate(v *evaluation, claim, _ Object) (ruling, error) {
	references := j.classes(claim)
	if len(references) == 0 || !v.request.creates() {
		v.trace.leaveUnconsulted(tenant.TopicDeviceClasses, "there is no class to judge")
		return ruling{}, nil
	}
	var names []string
	for _, reference := range references {
		if !slices.Contains(names, reference.Name) {
			names = append(names, reference.Name)
		}
	}
	rules := v.rulesOn(&deviceClass)
	var existing map[string]*resourcev1.DeviceClass
	if v.policy.rules().deviceClasses != nil || rules.readsLabels {
		var err error
		if existing, err = v.state.DeviceClasses(v.ctx, names); err != nil {
			return ruling{}, fmt.Errorf("reading DeviceClasses: %w", err)
		}
	}

	whole := ruling{classes: references}
	var named []class
	for _, name := range names {
		c := classFrom(name, existing[name])
		if name != "" && v.request.Trace {
			named = append(named, c)
		}
		ruled := v.judgeDeviceClass(&rules, c)
		decision := ruled.denial.decision()
		decision.Rule = cmp.Or(decision.Rule, ruled.grant)
		for i := range references {
			if references[i].Name == name {
				references[i].Decision = decision
			}
		}
		whole.denial = cmp.Or(whole.denial, ruled.denial)
	}
	if len(references) == 1 {
		whole.grant = references[0].Rule
	}
	v.traceClassRules(&rules, named...)
	return whole, nil
}

// judgeDeviceClass applies the Tenant-wide list, and then the rules.
func (v *evaluation) judgeDeviceClass(rules *classRules, c class) ruling {
	tenantName, list := v.tenantName(), v.policy.rules().deviceClasses
	if c.name == "" {
		return ruling{denial: deny(reviewv1.ReasonDeviceClassNotFound, "a request names no DeviceClass, and no default of Tenant %q applies; set deviceClassName", tenantName)}
	}
	// The rules run first so that audit rules fire, whatever refuses the class.
	ruled := v.judgeByRules(rules, c)
	switch {
	case list == nil:
	case len(list.Faults) > 0:
		return ruling{denial: invalidPolicy(tenant.Kind, tenantName, list.Faults[0])}
	case !c.exists:
		return ruling{denial: deviceClass.missing(c.name)}
	case list.hasCriteria() && !list.allowsName(c.name, v.caches) && !list.allowsLabels(c.labels):
		return ruling{denial: deny(reviewv1.ReasonDeviceClassForbidden, "DeviceClass %q is not allowed for Tenant %q; %s", c.name, tenantName, list.advice())}
	}
	return ruled
}
