# A tenant's request waits in kube-apiserver while claimcheck reads a volume for it. If the two
# shared a priority level, a flood of such requests would leave no place for the reads.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: claimcheck
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 250}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: claimcheck
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: claimcheck}
  # This comes before the schemas for all service accounts.
  matchingPrecedence: 950
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: claimcheck, namespace: {{ .Release.Namespace }}}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}
