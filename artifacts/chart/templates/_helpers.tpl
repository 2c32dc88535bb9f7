{{/* Every object is named claimcheck: a cluster can have only one APIService for the group. */}}

{{- define "claimcheck.selector" -}}
app.kubernetes.io/name: claimcheck
{{- end }}

{{- define "claimcheck.labels" -}}
{{ include "claimcheck.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* For what must not come back from a backup before the server does. */}}
{{- define "claimcheck.unrestoredLabels" -}}
{{ include "claimcheck.labels" . }}
velero.io/exclude-from-backup: "true"
{{- end }}

{{/* For what holds a CA bundle. The chart never sets one, so no upgrade or sync undoes it. */}}
{{- define "claimcheck.bundleHolder" -}}
labels:
  {{- include "claimcheck.unrestoredLabels" . | nindent 2 }}
{{- if .Values.certificates.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/claimcheck
{{- end }}
{{- end }}

{{/* "true" if anything is enforced. */}}
{{- define "claimcheck.enforces" -}}
{{- if or (eq .Values.enforcement.mode "enforce") .Values.enforcement.namespaces }}true{{ end }}
{{- end }}

{{/* "true" if the labeller runs. */}}
{{- define "claimcheck.labels-volumes" -}}
{{- if .Values.labeller.enabled }}{{ include "claimcheck.enforces" . }}{{ end }}
{{- end }}
