{{/* The ClaimMakers of the value claimMakers, as a JSON list. */}}
{{- define "claimcheck.added-makers" -}}
{{- $makers := list }}
{{- range regexSplit `(?m)^---\s` .Values.claimMakers -1 }}
{{- with fromYaml . }}
{{- if or .Error (ne (toString .kind) "ClaimMaker") (not (.metadata).name) (not .spec) }}
{{- fail (printf "claimMakers: each document must be a ClaimMaker with a name and a spec. %s" (.Error | default "")) }}
{{- end }}
{{- $makers = append $makers (omit . "tests") }}
{{- end }}
{{- end }}
{{- toJson $makers }}
{{- end }}

{{/* The webhook that warns of a workload's claims. It never refuses. */}}
{{- define "claimcheck.warning-webhook" }}
{{- $calls := .Files.Get "files/warnings.yaml" | fromYaml }}
{{- $specs := dict }}
{{- range $path, $_ := .Files.Glob "files/claim-makers/*" }}
{{- $maker := $.Files.Get $path | fromYaml }}
{{- $_ := set $specs $maker.metadata.name $maker.spec }}
{{- end }}
{{- range include "claimcheck.added-makers" . | fromJsonArray }}
{{- $_ := set $specs .metadata.name (mergeOverwrite (get $specs .metadata.name | default dict) .spec) }}
{{- end }}
- name: workloads.warn.claimcheck.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: claimcheck
      namespace: {{ .Release.Namespace }}
      port: {{ .Values.service.webhookPort }}
  failurePolicy: Ignore
  matchPolicy: Equivalent
  sideEffects: None
  timeoutSeconds: 2
  {{- if not .Values.warnings.outsideTenants }}
  namespaceSelector:
    matchExpressions:
      - {key: capsule.clastix.io/tenant, operator: Exists}
  {{- end }}
  rules:
    {{- range $calls.rules }}
    - {{ toJson . }}
    {{- end }}
    {{- range $specs }}
    {{- range .kinds }}
    {{- if not .clusterScoped }}
    - {{ toJson (dict "apiGroups" (list .group) "apiVersions" .versions "resources" (list .resource) "operations" (list "CREATE" "UPDATE") "scope" "Namespaced") }}
    {{- end }}
    {{- end }}
    {{- end }}
  matchConditions:
    {{- range $calls.matchConditions }}
    - name: {{ .name }}
      expression: {{ replace "$podClaims" $calls.podClaims .expression | quote }}
    {{- end }}
    {{- range $name, $spec := $specs }}
    {{- with $spec.matchCondition }}
    {{- $resources := list }}
    {{- range $spec.kinds }}{{ $resources = append $resources (printf "%s.%s" .resource .group) }}{{ end }}
    - name: {{ printf "claimcheck.dev/%s" $name | quote }}
      expression: {{ printf "!(request.resource.resource + '.' + request.resource.group in %s) || (%s)" (toJson $resources) (replace "$podClaims" $calls.podClaims .) | quote }}
    {{- end }}
    {{- end }}
{{- end }}
