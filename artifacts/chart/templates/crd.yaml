{{- /* Helm never upgrades what is in crds/. The CRD's own annotations keep it on an uninstall. */}}
{{- if .Values.crds.install }}
{{ .Files.Get "files/claimpolicy-crd.yaml" | trimPrefix "---\n" }}
{{- end }}
