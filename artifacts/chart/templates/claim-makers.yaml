{{- if .Values.claimMakers }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: claimcheck-claim-makers
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
data:
  makers.yaml: |
    {{- range include "claimcheck.added-makers" . | fromJsonArray }}
    ---
    {{ toJson . }}
    {{- end }}
{{- end }}
