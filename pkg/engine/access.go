package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	reviewv1 "github.com/claimcheck/claimcheck/pkg/apis/review/v1alpha1"
	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// Reach is how far a namespace may use a volume or a class.
type Reach int

// The reaches, from the least.
const (
	Never Reach = iota
	// Sometimes depends on who asks, or on what else the claim says.
	Sometimes
	Always
)

// Access is what a namespace may do with one volume or class, whoever asks and whatever else the claim says.
type Access struct {
	Reach  Reach
	Tenant string
	// Rule is the rule that allows it, if it takes one.
	Rule *reviewv1.RuleRef
	// Limits are the rules that Sometimes depends on.
	Limits []Limit
}

// Limit is a rule with an audience or conditions.
type Limit struct {
	reviewv1.RuleRef
	// When is its audience and its conditions, as they are written.
	When string
}

func (b *block) isConditional() bool {
	return len(b.Conditions) > 0 || len(b.Audience) > 0 && !slices.Contains(b.Audience, everyUser)
}

// AccessTo takes a PersistentVolume, a StorageClass, a VolumeAttributesClass or a DeviceClass. It runs no
// condition, but asks the usual judges what would follow if each were true or false.
func (e *Engine) AccessTo(ctx context.Context, namespace string, thing Object) (Access, error) {
	anyUser := authenticationv1.UserInfo{Groups: []string{everyUser.Name}}
	v, err := e.begin(ctx, Request{Operation: admissionv1.Create, Namespace: namespace, User: anyUser}, VolumeClaims)
	switch {
	case err != nil || v.unresolved != nil:
		return Access{}, err
	case v.policy == nil && metav1.HasLabel(metav1.ObjectMeta{Labels: thing.GetLabels()}, tenant.Label) && topicOf(thing) == tenant.TopicVolumes:
		return Access{}, nil
	case v.policy == nil:
		return Access{Reach: Always}, nil
	}
	suppose := func(blocks ...*block) ruling {
		v.supposed, v.failure = sets.New(blocks...), nil
		ruled, failure := v.judgeThing(thing)
		err = cmp.Or(err, failure)
		return ruled.and(ruling{denial: v.failure})
	}
	conditional := slices.DeleteFunc(slices.Clone(v.blocks()), func(b *block) bool {
		return !b.speaksOf(topicOf(thing)) || !b.isConditional() || !b.selects(v.namespace)
	})

	// The last match wins, so one rule is enough to turn the verdict, and one more to turn it back.
	plain := suppose()
	access := Access{Tenant: v.tenantName(), Rule: plain.grant}
	var turning []*block
	for _, b := range conditional {
		if turned := suppose(b); (turned.denial == nil) != (plain.denial == nil) {
			turning, access.Rule = append(turning, b), cmp.Or(access.Rule, turned.grant)
		}
	}
	for _, b := range conditional {
		turnsBack := func(first *block) bool { return (suppose(first, b).denial == nil) == (plain.denial == nil) }
		if slices.Contains(turning, b) || slices.ContainsFunc(turning, turnsBack) {
			access.Limits = append(access.Limits, Limit{b.ref(""), v.describeWhen(b)})
		}
	}
	switch {
	case len(turning) > 0:
		access.Reach = Sometimes
	case plain.denial == nil:
		access.Reach = Always
	}
	return access, cmp.Or(err, v.err)
}

func topicOf(thing Object) tenant.Topic {
	switch thing.(type) {
	case *corev1.PersistentVolume:
		return tenant.TopicVolumes
	case *storagev1.StorageClass:
		return tenant.TopicStorageClasses
	case *storagev1.VolumeAttributesClass:
		return tenant.TopicAttributesClasses
	default:
		return tenant.TopicDeviceClasses
	}
}

func (v *evaluation) judgeThing(thing Object) (ruling, error) {
	byRules := func(kind *classKind) ruling {
		return v.judgeByRules(new(v.rulesOn(kind)), class{thing.GetName(), true, thing.GetLabels()})
	}
	switch thing := thing.(type) {
	case *corev1.PersistentVolume:
		// A reservation holds for the one claim that it names.
		claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: thing.Name}}
		if ref := thing.Spec.ClaimRef; ref != nil && ref.Namespace == v.namespace.Name {
			claim.Namespace, claim.Name = ref.Namespace, ref.Name
		}
		return v.judgeVolume(claim, nil)
	case *storagev1.StorageClass:
		refused, err := v.judgeByList(&corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &thing.Name}})
		return ruling{denial: refused}.and(byRules(&storageClass)), err
	case *storagev1.VolumeAttributesClass:
		return byRules(&attributesClass), nil
	default:
		return v.judgeDeviceClass(new(v.rulesOn(&deviceClass)), class{thing.GetName(), true, thing.GetLabels()}), nil
	}
}

func (v *evaluation) describeWhen(b *block) string {
	var audience, parts []string
	for _, subject := range b.Audience {
		meant := []tenant.Subject{subject}
		if owners := v.policy.rules().owners; subject == (tenant.Subject{Kind: tenant.SubjectCustom, Name: tenant.CustomTenantOwner}) && len(owners) > 0 {
			meant = owners
		}
		for _, one := range meant {
			audience = append(audience, one.Kind+" "+one.Name)
		}
	}
	if len(audience) > 0 {
		parts = append(parts, "the caller is "+strings.Join(sets.List(sets.New(audience...)), " or "))
	}
	for _, condition := range b.Conditions {
		parts = append(parts, strings.Join(strings.Fields(condition.Expression), " "))
	}
	return strings.Join(parts, ", and ")
}
