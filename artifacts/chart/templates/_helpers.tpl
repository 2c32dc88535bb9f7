{{/* Every object is named claimcheck: a cluster can have only one APIService for the group. */}}

{{- define "claimcheck.selector" -}}
app.kubernetes.io/name: claimcheck
{{- end }}

{{- define "claimcheck.labels" -}}
{{ include "claimcheck.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- with omit .Values.commonLabels "app.kubernetes.io/name" "app.kubernetes.io/version" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* For what must not come back from a backup before the server does. */}}
{{- define "claimcheck.unrestoredLabels" -}}
{{ include "claimcheck.labels" . }}
velero.io/exclude-from-backup: "true"
{{- end }}

{{/* For what holds a CA bundle. The chart never sets one, so no upgrade or sync undoes it. */}}
{{- define "claimcheck.bundleHolder" -}}
{{- $annotations := deepCopy .annotations -}}
{{- if .root.Values.certificates.certManager.enabled -}}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/claimcheck" .root.Release.Namespace) -}}
{{- end -}}
labels:
  {{- include "claimcheck.unrestoredLabels" .root | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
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

{{/* "true" if volumes are held from the claims that may not have them. */}}
{{- define "claimcheck.holds-volumes" -}}
{{- if .Values.webhooks.enabled }}{{ include "claimcheck.enforces" . }}{{ end }}
{{- end }}

{{/* "true" or "false". */}}
{{- define "claimcheck.replaces-default-class" -}}
{{- $setting := toString .Values.capsule.replaceDefaultClass -}}
{{- ternary (.Capabilities.APIVersions.Has "capsule.clastix.io/v1beta2/CapsuleConfiguration") $setting (eq $setting "auto") -}}
{{- end }}
