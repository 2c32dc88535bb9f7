{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (include "claimcheck.labels" . | fromYaml) .Values.monitoring.labels | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "claimcheck.selector" . | nindent 6 }}
  endpoints:
    - port: api
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: claimcheck.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ ternary "claimcheck-tls" "claimcheck" .Values.certificates.certManager.enabled }}, key: ca.crt}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (include "claimcheck.labels" . | fromYaml) .Values.monitoring.labels | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
