package restore

import (
	"cmp"
	"fmt"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// DefaultUser is Velero's identity in a default installation, which the node agent shares.
func (o *Options) DefaultUser() string {
	return serviceaccount.MakeUsername(o.VeleroNamespace, "velero")
}

const handoffRule = `# Append to spec.rules of Tenant %q:
- namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: %q
  audience:
    - kind: %s
      name: %q
  enforce:
    action: allow
    conditions:
      - name: data-mover-handoff
        expression: >-
          request.operation == 'UPDATE' &&
          has(object.spec.selector) && has(object.spec.selector.matchLabels) &&
          %q in object.spec.selector.matchLabels &&
          volume != null && has(volume.spec.claimRef) &&
          volume.spec.claimRef.namespace == %q
    storage:
      volumes:
        - name: data-mover
          selector: {}
`

// handoffRule grants no more than Velero's update of a data mover's claim in one namespace, to a
// volume that comes from Velero's namespace. It names no restore, so it holds for the next one.
func (p *Predictor) handoffRule(tenantName, namespace string) string {
	user, kind := cmp.Or(p.Subject.User, p.DefaultUser()), tenant.SubjectServiceAccount
	if _, _, err := serviceaccount.SplitUsername(user); err != nil {
		kind = tenant.SubjectUser
	}
	return fmt.Sprintf(handoffRule, tenantName, namespace, kind, user, dataMoverLabel, p.VeleroNamespace)
}
