{{- define "claimcheck.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . }}
  {{- end }}
  labels:
    {{- include "claimcheck.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote .role }}}
subjects:
  - {kind: ServiceAccount, name: claimcheck, namespace: {{ .root.Release.Namespace }}}
{{- end }}
{{- $selfIssued := not .Values.certificates.certManager.enabled }}
{{- $labeller := include "claimcheck.labels-volumes" . }}
{{- $holds := include "claimcheck.holds-volumes" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claimcheck-server
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
rules:
  # What a verdict reads.
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [get, list, watch]}
  - {apiGroups: [capsule.clastix.io], resources: [tenants, capsuleconfigurations], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattributesclasses], verbs: [get]}
  - {apiGroups: [policy.claimcheck.dev], resources: [claimpolicies], verbs: [get, list, watch]}
  - {apiGroups: [policy.claimcheck.dev], resources: [claimpolicies/status], verbs: [patch]}
  # What only a review reads, to forecast Kubernetes' own admission and the outlook.
  - {apiGroups: [""], resources: [resourcequotas, limitranges, persistentvolumes, nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get]}
  # To see what Capsule does here.
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [list, watch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [tenants.capsule.clastix.io]
    verbs: [get, list, watch]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  {{- if or $labeller .Values.webhooks.enabled }}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  {{- end }}
  {{- if or $labeller $holds }}
  # To label volumes, and to hold them.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [patch]}
  {{- end }}
  {{- if $holds }}
  # To see which claims wait for a volume, and to have the binder look at one again.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [watch, patch]}
  {{- end }}
  # The webhooks' paths and the CA bundles.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [claimcheck]
    verbs: [get, list, watch, patch]
  {{- if $selfIssued }}
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.review.claimcheck.dev]
    verbs: [get, patch]
  {{- end }}
---
{{ include "claimcheck.binding" (dict "root" . "kind" "ClusterRole" "name" "claimcheck-server" "role" "claimcheck-server") }}
---
{{ include "claimcheck.binding" (dict "root" . "kind" "ClusterRole" "name" "claimcheck-auth-delegator" "role" "system:auth-delegator") }}
---
{{ include "claimcheck.binding" (dict "root" . "kind" "Role" "namespace" "kube-system" "name" "claimcheck-authentication-reader" "role" "extension-apiserver-authentication-reader") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: claimcheck-server
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [claimcheck], verbs: [get, list, watch, update, patch, create]}
  # To see whether replicas of an earlier release still serve.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
{{ include "claimcheck.binding" (dict "root" . "kind" "Role" "namespace" .Release.Namespace "name" "claimcheck-server" "role" "claimcheck-server") }}
