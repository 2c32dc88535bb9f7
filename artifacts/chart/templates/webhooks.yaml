{{- define "claimcheck.webhook" }}
{{- $values := .root.Values }}
{{- $observes := eq .stage "observe" }}
{{- $calls := ternary .hook.mutate .hook.validate (eq .stage "mutate") }}
- name: {{ .resource }}.{{ .stage }}.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: {{ .root.Release.Namespace }}
      port: {{ $values.service.webhookPort }}
      path: /{{ .stage }}/{{ .resource }}
  failurePolicy: {{ ternary "Ignore" "Fail" $observes }}
  matchPolicy: Equivalent
  sideEffects: NoneOnDryRun
  timeoutSeconds: {{ ternary 2 $values.webhooks.timeoutSeconds $observes }}
  {{- if eq .stage "mutate" }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  {{- with .hook.tenantLabelOn }}
  {{ . }}Selector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  {{- end }}
  {{- /* An idle webhook stays listed, so that it has its CA bundle when enforcement starts. */}}
  {{- if or $observes (include "claimcheck.enforces" .root) }}
  rules:
    - apiGroups: [{{ .hook.apiGroup | quote }}]
      apiVersions: {{ toJson .hook.apiVersions }}
      operations: {{ toJson $calls.operations }}
      scope: "*"
      resources: [{{ .resource }}{{ range $calls.subresources }}, {{ $.resource }}/{{ . }}{{ end }}]
  {{- end }}
  {{- if or $calls.expression $values.enforcement.namespaces }}
  matchConditions:
    {{- with $values.enforcement.namespaces }}
    - name: roll-out
      expression: {{ printf "%s(%s in %s)" (ternary "!" "" $observes) $.hook.namespace (toJson .) | quote }}
    {{- end }}
    {{- with $calls.expression }}
    - name: can-matter
      expression: {{ quote . }}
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
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: claimcheck
  {{- include "claimcheck.bundleHolder" . | nindent 2 }}
webhooks:
{{- range $resource, $hook := $hooks }}
{{- if $hook.mutate }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "mutate" "resource" $resource "hook" $hook) }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: claimcheck
  {{- include "claimcheck.bundleHolder" . | nindent 2 }}
webhooks:
{{- range $resource, $hook := $hooks }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "validate" "resource" $resource "hook" $hook) }}
{{- if eq $.Values.enforcement.mode "observe" }}
{{- include "claimcheck.webhook" (dict "root" $ "stage" "observe" "resource" $resource "hook" $hook) }}
{{- end }}
{{- end }}
{{- end }}
