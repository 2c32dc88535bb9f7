package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/labels"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// classRules are the policies that apply to every class of one request.
type classRules struct {
	list   *classList
	blocks []*block
	// mustExist is set if an allow or deny block reads labels; readsLabels if any block does.
	mustExist, readsLabels bool
	allowList              bool
	// existing holds the request's classes, if the list or a block needs them.
	existing map[string]*resourcev1.DeviceClass
}

// validate gives a verdict on every reference. The first denial is the claim's.
func (j deviceClaims) validate(v *evaluation, claim, _ Object) (ruling, error) {
	classes := j.classes(claim)
	if len(classes) == 0 || !v.request.creates() {
		v.trace.leaveUnconsulted(tenant.TopicDeviceClasses, "there is no class to judge")
		return ruling{}, nil
	}
	var names []string
	for _, class := range classes {
		if !slices.Contains(names, class.Name) {
			names = append(names, class.Name)
		}
	}
	rules, err := v.classRulesFor(names)
	if err != nil {
		return ruling{}, err
	}

	whole := ruling{classes: classes}
	for _, name := range names {
		ruled := v.judgeDeviceClass(name, rules)
		decision := ruled.denial.decision()
		decision.Rule = cmp.Or(decision.Rule, ruled.grant)
		for i := range classes {
			if classes[i].Name == name {
				classes[i].Decision = decision
			}
		}
		whole.denial = cmp.Or(whole.denial, ruled.denial)
	}
	if len(classes) == 1 {
		whole.grant = classes[0].Rule
	}
	if v.request.Trace {
		v.traceClassRules(names, rules)
	}
	return whole, nil
}

func (v *evaluation) classRulesFor(names []string) (*classRules, error) {
	rules := &classRules{list: v.policy.rules().deviceClasses}
	for b := range v.applicable(tenant.TopicDeviceClasses, nil) {
		rules.blocks = append(rules.blocks, b)
		rules.readsLabels = rules.readsLabels || b.usesSelector()
		rules.mustExist = rules.mustExist || b.usesSelector() && b.Action != tenant.ActionAudit
		rules.allowList = rules.allowList || b.Action == tenant.ActionAllow
	}
	if rules.list == nil && !rules.readsLabels {
		return rules, nil
	}
	var err error
	if rules.existing, err = v.state.DeviceClasses(v.ctx, names); err != nil {
		return nil, fmt.Errorf("reading DeviceClasses: %w", err)
	}
	return rules, nil
}

func (v *evaluation) judgeDeviceClass(name string, rules *classRules) ruling {
	tenantName := v.tenantName()
	if name == "" {
		return ruling{denial: deny(reviewv1.ReasonDeviceClassNotFound, "a request names no DeviceClass, and no default of Tenant %q applies; set deviceClassName", tenantName)}
	}
	class, list := rules.existing[name], rules.list
	// Matching comes first so that audit rules fire, whatever refuses the class.
	last := v.lastMatch(name, class, rules.blocks)

	var refused *denial
	switch {
	case list != nil && len(list.Faults) > 0:
		refused = invalidPolicy(tenantName, list.Faults[0])
	case list != nil && class == nil:
		refused = classNotFound(name)
	case list != nil && list.hasCriteria() && !list.allowsName(name, v.caches) && !list.allowsLabels(class.Labels):
		refused = deny(reviewv1.ReasonDeviceClassForbidden, "DeviceClass %q is not allowed for Tenant %q; %s", name, tenantName, list.advice())
	case v.failure != nil:
		refused = v.failure
	case rules.mustExist && class == nil:
		refused = classNotFound(name)
	case last == nil && rules.allowList:
		refused = deny(reviewv1.ReasonDeviceClassNotAllowed,
			"DeviceClass %.253q matches no allow rule of Tenant %q that applies here%s", name, tenantName, v.explainAllowList(name, class, rules))
	case last == nil:
	case last.Action == tenant.ActionDeny:
		refused = deny(reviewv1.ReasonDeviceClassDeniedByRule, "DeviceClass %.253q is denied by rule %d of Tenant %q%s", name, last.Rule, tenantName,
			cmp.Or(becauseOfConditions(last), "; `kubectl claimcheck classes` lists those that are allowed")).by(last.ref(""))
	default:
		return ruling{grant: new(last.ref(""))}
	}
	return ruling{denial: refused}
}

// explainAllowList names the conditions that decided, if any did. The list of classes, which is
// made with a plain claim, would then contradict the denial.
func (v *evaluation) explainAllowList(name string, class *resourcev1.DeviceClass, rules *classRules) string {
	for _, unmet := range v.unmet {
		if b := unmet.block; b.Topic == tenant.TopicDeviceClasses && b.Action == tenant.ActionAllow && b.fault == nil && v.matchesClass(b, name, class) {
			return fmt.Sprintf("; rule %d would allow it, but its %s is false for this claim", b.Rule, describeCondition(b, unmet.index))
		}
	}
	const pointer = "; `kubectl claimcheck classes` lists those that do"
	explanation := pointer
	for _, b := range rules.blocks {
		switch {
		case b.Action != tenant.ActionAllow:
		case len(b.Conditions) == 0:
			return pointer
		default:
			explanation = fmt.Sprintf("; rule %d applies%s", b.Rule, becauseOfConditions(b))
		}
	}
	return explanation
}

func classNotFound(name string) *denial {
	return deny(reviewv1.ReasonDeviceClassNotFound, "DeviceClass %.253q does not exist; check the name, or ask an administrator to create it", name)
}

// lastMatch returns the last allow or deny block that matches the class, and records the audits.
func (v *evaluation) lastMatch(name string, class *resourcev1.DeviceClass, blocks []*block) *block {
	var last *block
	for _, b := range blocks {
		switch {
		case !v.matchesClass(b, name, class):
		case b.Action == tenant.ActionAudit:
			v.audit(b.ref(""))
		default:
			last = b
		}
	}
	return last
}

func (v *evaluation) matchesClass(b *block, name string, class *resourcev1.DeviceClass) bool {
	for i := range b.Classes {
		entry := &b.Classes[i]
		if entry.MatchesByName() {
			named := slices.Contains(entry.Exact, name) || entry.Exp != "" && v.caches.pattern(entry.Exp).MatchString(name)
			if named != entry.Negate {
				return true
			}
		}
		if selector := b.selectors[i]; selector != nil && class != nil && selector.Matches(labels.Set(class.Labels)) {
			return true
		}
	}
	return false
}

func (v *evaluation) traceClassRules(names []string, rules *classRules) {
	for _, b := range rules.blocks {
		var matches []string
		for _, name := range names {
			if name != "" && v.matchesClass(b, name, rules.existing[name]) {
				matches = append(matches, fmt.Sprintf("%q", name))
			}
		}
		if len(matches) == 0 {
			v.trace.skipped(b, reviewv1.StepMatch, func() string { return "matches none of the classes" })
		} else {
			v.trace.matched(b.ref(""), func() string { return "matches " + strings.Join(matches, ", ") })
		}
	}
}
