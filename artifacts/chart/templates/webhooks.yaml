{{- define "claimcheck.webhook" }}
{{- $values := .root.Values }}
{{- $observes := eq .stage "observe" }}
{{- $calls := ternary .hook.mutate (.hook.validate | default .hook.mutate) (eq .stage "mutate") }}
{{- $resource := splitList "." .key | last }}
{{- $failsOpen := or $observes (eq (toString .hook.unlabelled) "true") }}
- name: {{ .key }}.{{ .stage }}.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: {{ .root.Release.Namespace }}
      port: {{ $values.service.webhookPort }}
      {{- /*
      The server sets the path, with a secret in it. Replicas of a release that had none know only
      the plain path, so that stays until the new replicas have replaced them, and then it.
      */}}
      {{- if .plainPaths }}
      path: /{{ .stage }}/{{ $resource }}
      {{- end }}
  failurePolicy: {{ ternary "Ignore" "Fail" $failsOpen }}
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: {{ ternary 2 $values.webhooks.timeoutSeconds $failsOpen }}
  {{- if eq .stage "mutate" }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  {{- with .hook.tenantLabelOn }}
  {{ . }}Selector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: {{ if $.hook.unlabelled }}DoesNotExist{{ else }}Exists{{ end }}}
  {{- end }}
  {{- /* An idle webhook stays listed, so that it has its CA bundle when enforcement starts. */}}
  {{- if or $observes (include "claimcheck.enforces" .root) }}
  rules:
    - apiGroups: [{{ .hook.apiGroup | quote }}]
      apiVersions: {{ toJson .hook.apiVersions }}
      operations: {{ toJson $calls.operations }}
      scope: "*"
      resources: [{{ $resource }}{{ range $calls.subresources }}, {{ $resource }}/{{ . }}{{ end }}]
  {{- end }}
  {{- if or $calls.expression $values.enforcement.namespaces }}
  matchConditions:
    {{- with $values.enforcement.namespaces }}
    - name: roll-out
      expression: {{ printf "%s(%s in %s)" (ternary "!" "" $observes) $.hook.namespace (toJson .) | quote }}
    {{- end }}
    {{- with $calls.expression }}
    - name: can-matter
      expression: {{ replace "$controller" (toJson $values.capsule.controller) . | replace "$replacesDefaultClass" (include "claimcheck.replaces-default-class" $.root) | quote }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if and .Values.enforcement.namespaces (eq .Values.enforcement.mode "enforce") }}
{{- fail "enforcement.namespaces needs enforcement.mode=observe; mode enforce covers every Tenant's namespace" }}
{{- end }}

{{- if .Values.webhooks.enabled }}
{{- $hooks := .Files.Get "files/webhooks.yaml" | fromYaml }}
{{- if not .Values.webhooks.namespaceGuard }}{{ $_ := unset $hooks "namespaces" }}{{ end }}
{{- if not (or .Values.handover.users .Values.handover.groups) }}{{ $_ := unset $hooks.persistentvolumes "mutate" }}{{ end }}
{{- $installed := lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "claimcheck" }}
{{- $plainPaths := regexMatch `"path":"/validate/[a-z]+"` (toJson $installed.webhooks) }}
{{- /* AKS would otherwise exempt every namespace with a control-plane label from the webhooks. */}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: claimcheck
  {{- include "claimcheck.bundleHolder" (dict "root" . "annotations" $annotations) | nindent 2 }}
webhooks:
{{- range $key, $hook := $hooks }}
{{- if $hook.mutate }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "mutate" "key" $key "hook" $hook "plainPaths" $plainPaths) }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: claimcheck
  {{- include "claimcheck.bundleHolder" (dict "root" . "annotations" $annotations) | nindent 2 }}
webhooks:
{{- range $key, $hook := $hooks }}
{{- if $hook.validate }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "validate" "key" $key "hook" $hook "plainPaths" $plainPaths) }}
{{- end }}
{{- if eq $.Values.enforcement.mode "observe" }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "observe" "key" $key "hook" $hook "plainPaths" $plainPaths) }}
{{- end }}
{{- end }}
{{- if .Values.warnings.enabled }}
{{- include "claimcheck.warning-webhook" . }}
{{- end }}
{{- end }}
