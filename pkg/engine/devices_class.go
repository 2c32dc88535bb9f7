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
	// failure is set if a block that may apply could not be evaluated.
	failure *denial
	// mustExist is set if an allow or deny block reads labels; readsLabels if any block does.
	mustExist, readsLabels bool
	allowList              bool
	// matches holds, for a trace, the classes that each block matched.
	matches map[*block][]string
}

// judgeDevices gives a verdict on every reference, and returns the first denial. If the request
// is refused already, every reference shares that fate.
func (v *evaluation) judgeDevices(object Object, refused *denial) ([]reviewv1.ClassVerdict, *denial, error) {
	var classes []reviewv1.ClassVerdict
	for reference := range References(object) {
		classes = append(classes, reviewv1.ClassVerdict{Name: *reference.Class, Request: reference.Name, Decision: refused.decision()})
	}
	if refused != nil || v.policy == nil || len(classes) == 0 {
		v.leaveUnconsulted(tenant.TopicDeviceClasses, "there is no class to judge")
		return classes, refused, nil
	}

	v.showDevices(object)
	rules := classRules{list: v.policy.rules().deviceClasses}
	var err error
	if rules.blocks, rules.failure, err = v.applicable(tenant.TopicDeviceClasses, make([]*block, 0, 8)); err != nil {
		return nil, nil, err
	}
	for _, b := range rules.blocks {
		rules.readsLabels = rules.readsLabels || b.usesSelector()
		rules.mustExist = rules.mustExist || b.usesSelector() && b.Action != tenant.ActionAudit
		rules.allowList = rules.allowList || b.Action == tenant.ActionAllow
	}
	if v.request.Trace {
		rules.matches = map[*block][]string{}
	}

	for i := range classes {
		name := classes[i].Name
		if same := slices.IndexFunc(classes[:i], func(c reviewv1.ClassVerdict) bool { return c.Name == name }); same >= 0 {
			classes[i].Decision = classes[same].Decision
			continue
		}
		granted, denied, err := v.judgeDeviceClass(name, &rules)
		if err != nil {
			return nil, nil, err
		}
		classes[i].Decision = denied.decision()
		classes[i].Rule = cmp.Or(classes[i].Rule, granted)
		refused = cmp.Or(refused, denied)
	}
	for _, b := range rules.blocks {
		matches := rules.matches[b]
		v.note(b, reviewv1.StepMatch, len(matches) > 0, func() string {
			return "matches " + cmp.Or(strings.Join(matches, ", "), "none of the classes")
		})
	}
	return classes, refused, nil
}

// judgeDeviceClass returns the rule that allowed the class, if one did, or its denial.
func (v *evaluation) judgeDeviceClass(name string, rules *classRules) (*reviewv1.RuleRef, *denial, error) {
	tenantName := v.tenantName()
	if name == "" {
		return nil, deny(reviewv1.ReasonDeviceClassNotFound, "a request names no DeviceClass, and no default of Tenant %q applies; set deviceClassName", tenantName), nil
	}
	var class *resourcev1.DeviceClass
	if rules.list != nil || rules.readsLabels {
		var err error
		if class, err = v.state.DeviceClass(v.ctx, name); err != nil {
			return nil, nil, fmt.Errorf("reading DeviceClass %q: %w", name, err)
		}
	}
	// Matching comes first so that audit rules fire, whatever refuses the class.
	last := v.lastMatch(name, class, rules)

	switch list := rules.list; {
	case list != nil && len(list.Faults) > 0:
		return nil, invalidPolicy(tenantName, list.Faults[0]), nil
	case list != nil && class == nil:
		return nil, classNotFound(name), nil
	case list != nil && list.hasCriteria() && !list.allowsName(name, v.caches) && !list.allowsLabels(class.Labels):
		return nil, deny(reviewv1.ReasonDeviceClassForbidden, "DeviceClass %q is not allowed for Tenant %q; %s", name, tenantName, list.advice()), nil
	case rules.failure != nil:
		return nil, rules.failure, nil
	case rules.mustExist && class == nil:
		return nil, classNotFound(name), nil
	case last == nil && rules.allowList:
		return nil, deny(reviewv1.ReasonDeviceClassNotAllowed,
			"DeviceClass %.253q matches no allow rule of Tenant %q that applies here; `kubectl claimcheck classes` lists those that do", name, tenantName), nil
	case last == nil:
		return nil, nil, nil
	case last.Action == tenant.ActionDeny:
		return nil, deny(reviewv1.ReasonDeviceClassDeniedByRule,
			"DeviceClass %.253q is denied by rule %d of Tenant %q; `kubectl claimcheck classes` lists those that are allowed", name, last.Rule, tenantName).by(last.ref("")), nil
	default:
		return new(last.ref("")), nil, nil
	}
}

func classNotFound(name string) *denial {
	return deny(reviewv1.ReasonDeviceClassNotFound, "DeviceClass %.253q does not exist; check the name, or ask an administrator to create it", name)
}

// lastMatch returns the last allow or deny block that matches the class, and records the audits.
func (v *evaluation) lastMatch(name string, class *resourcev1.DeviceClass, rules *classRules) *block {
	var last *block
	for _, b := range rules.blocks {
		if !v.matchesClass(b, name, class) {
			continue
		}
		if rules.matches != nil {
			rules.matches[b] = append(rules.matches[b], fmt.Sprintf("%q", name))
		}
		if b.Action == tenant.ActionAudit {
			v.audit(b.ref(""))
		} else {
			last = b
		}
	}
	return last
}

func (v *evaluation) matchesClass(b *block, name string, class *resourcev1.DeviceClass) bool {
	for i := range b.Classes {
		entry := &b.Classes[i]
		if entry.MatchesByName() {
			named := slices.Contains(entry.Exact, name) ||
				entry.Exp != "" && strings.Contains(name, b.prefixes[i]) && v.caches.pattern(entry.Exp).MatchString(name)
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
