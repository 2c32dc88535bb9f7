package engine

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// classKind is a kind of class that rules allow and deny.
type classKind struct {
	name                         string
	topic                        tenant.Topic
	denied, notAllowed, notFound reviewv1.Reason
	// isListed is set if `kubectl claimcheck classes` lists classes of this kind.
	isListed bool
}

var (
	deviceClass = classKind{
		"DeviceClass", tenant.TopicDeviceClasses,
		reviewv1.ReasonDeviceClassDeniedByRule, reviewv1.ReasonDeviceClassNotAllowed, reviewv1.ReasonDeviceClassNotFound, true,
	}
	storageClass = classKind{
		"StorageClass", tenant.TopicStorageClasses,
		reviewv1.ReasonStorageClassDeniedByRule, reviewv1.ReasonStorageClassNotAllowed, reviewv1.ReasonStorageClassNotFound, true,
	}
	attributesClass = classKind{
		"VolumeAttributesClass", tenant.TopicAttributesClasses,
		reviewv1.ReasonAttributesClassDeniedByRule, reviewv1.ReasonAttributesClassNotAllowed, reviewv1.ReasonAttributesClassNotFound, false,
	}
)

func (k *classKind) missing(name string) *denial {
	return deny(k.notFound, "%s %.253q does not exist; check the name, or ask an administrator to create it", k.name, name)
}

func (k *classKind) pointToList(ending string) string {
	if !k.isListed {
		return "; name another, or ask an administrator"
	}
	return "; `kubectl claimcheck classes` lists those that " + ending
}

// class is one that a claim names. Whether it exists is known only if a selector or a list needs that.
type class struct {
	name   string
	exists bool
	labels labels.Set
}

func classFrom[T any, P interface {
	*T
	metav1.Object
}](name string, object P) class {
	if object == nil {
		return class{name: name}
	}
	return class{name, true, object.GetLabels()}
}

// classRules are the blocks on one kind of class that apply to a request.
type classRules struct {
	kind   *classKind
	blocks []*block
	// mustExist is set if an allow or deny block reads labels; readsLabels if any block does.
	mustExist, readsLabels bool
	allowList              bool
}

func (v *evaluation) rulesOn(kind *classKind) classRules {
	rules := classRules{kind: kind}
	for b := range v.applicable(kind.topic, nil) {
		rules.blocks = append(rules.blocks, b)
		rules.readsLabels = rules.readsLabels || b.usesSelector()
		rules.mustExist = rules.mustExist || b.usesSelector() && b.Action != tenant.ActionAudit
		rules.allowList = rules.allowList || b.Action == tenant.ActionAllow
	}
	// explainAllowList matches these too.
	for _, unmet := range v.unmet {
		rules.readsLabels = rules.readsLabels || rules.allowList && unmet.block.Topic == kind.topic && unmet.block.usesSelector()
	}
	return rules
}

// judgeByRules lets the last allow or deny block that matches the class decide, and records the audits.
func (v *evaluation) judgeByRules(rules *classRules, c class) ruling {
	var last *block
	for _, b := range rules.blocks {
		switch {
		case !v.matchesClass(b, c):
		case b.Action == tenant.ActionAudit:
			v.audit(b.ref(""))
		default:
			last = b
		}
	}
	var refused *denial
	switch kind := rules.kind; {
	case v.failure != nil:
		refused = v.failure
	case rules.mustExist && !c.exists && c.name != "":
		refused = kind.missing(c.name)
	case last == nil && rules.allowList:
		refused = deny(kind.notAllowed, "%s %.253q matches no allow rule of Tenant %q that applies here%s", kind.name, c.name, v.tenantName(), v.explainAllowList(rules, c))
	case last == nil:
	case last.Action == tenant.ActionDeny:
		refused = deny(kind.denied, "%s %.253q is denied by %s%s", kind.name, c.name,
			last.ref("").DescribeIn(v.tenantName()), last.whyDenied(kind.pointToList("are allowed"))).by(last.ref(""))
	default:
		return ruling{grant: new(last.ref(""))}
	}
	return ruling{denial: refused}
}

// explainAllowList names the conditions that decided, if any did. The list of classes, which is
// made with a plain claim, would then contradict the denial.
func (v *evaluation) explainAllowList(rules *classRules, c class) string {
	for _, unmet := range v.unmet {
		if b := unmet.block; b.Topic == rules.kind.topic && b.Action == tenant.ActionAllow && b.fault == nil && v.matchesClass(b, c) {
			return fmt.Sprintf("; %s would allow it, but its %s is false for this claim%s", b.ref("").Describe(), describeCondition(b, unmet.index), b.advice(""))
		}
	}
	var plain, conditional *block
	for _, b := range rules.blocks {
		switch {
		case b.Action != tenant.ActionAllow:
		case len(b.Conditions) > 0:
			conditional = b
		case plain == nil || b.Message != "":
			plain = b
		}
	}
	if plain != nil {
		return plain.advice(rules.kind.pointToList("do"))
	}
	return fmt.Sprintf("; %s applies%s", conditional.ref("").Describe(), conditional.whyDenied(""))
}

func (v *evaluation) matchesClass(b *block, c class) bool {
	for i := range b.Classes {
		entry := &b.Classes[i]
		if entry.MatchesByName() {
			named := slices.Contains(entry.Exact, c.name) || entry.Exp != "" && v.caches.matches(entry.Exp, c.name)
			if named != entry.Negate {
				return true
			}
		}
		if selector := b.selectors[i]; selector != nil && c.exists && selector.Matches(c.labels) {
			return true
		}
	}
	return false
}

func (v *evaluation) traceClassRules(rules *classRules, classes ...class) {
	if !v.request.Trace {
		return
	}
	for _, b := range rules.blocks {
		var matches []string
		for _, c := range classes {
			if v.matchesClass(b, c) {
				matches = append(matches, fmt.Sprintf("%q", c.name))
			}
		}
		if len(matches) == 0 {
			v.trace.skipped(b, reviewv1.StepMatch, func() string { return "matches none of the classes" })
		} else {
			v.trace.matched(b.ref(""), func() string { return "matches " + strings.Join(matches, ", ") })
		}
	}
}

// firstDefault returns the class of the first block on the topic that applies, or "".
func (v *evaluation) firstDefault(topic tenant.Topic) string {
	for b := range v.applicable(topic, nil) {
		if v.failure != nil {
			return ""
		}
		v.trace.matched(b.ref(""), func() string { return fmt.Sprintf("fills in the class %q", b.DefaultClass) })
		v.trace.leaveUnconsulted(topic, "an earlier default has filled in every class")
		return b.DefaultClass
	}
	return ""
}
