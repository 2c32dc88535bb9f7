package webhook

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/claimcheck/claimcheck/internal/server/events"
)

// report writes the log line and the audit events of an answer.
func (w *webhooks) report(s stage, r *request, a *answer, failure error) {
	object := r.Object
	switch {
	case failure != nil:
		klog.ErrorS(failure, "Cannot judge a request", "stage", s.name, "kind", r.Kind.Kind, "object", klog.KObj(object))
	case !a.Allowed:
		klog.InfoS("Denied", "stage", s.name, "kind", r.Kind.Kind, "object", klog.KObj(object), "user", r.UserInfo.Username,
			"dryRun", r.DryRun, "tenant", a.Tenant, "reason", a.Reason, "detail", a.Detail)
	}
	if r.DryRun {
		return
	}
	for _, rule := range a.Audits {
		apiVersion, kind := object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
		w.Record(events.Event{
			Tenant: a.Tenant, Type: corev1.EventTypeNormal, Reason: "NamespaceRuleAudit",
			Object:  corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: r.Namespace, Name: object.GetName(), UID: object.GetUID()},
			Message: fmt.Sprintf("audit %s matched a %s by %q", rule.DescribeIn(a.Tenant), r.Operation, r.UserInfo.Username),
		})
	}
}
