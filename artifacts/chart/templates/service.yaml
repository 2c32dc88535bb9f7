apiVersion: v1
kind: Service
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  selector:
    {{- include "claimcheck.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.service.apiPort }}
      targetPort: api
    - name: webhook
      port: {{ .Values.service.webhookPort }}
      targetPort: webhook
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.review.claimcheck.dev
  {{- include "claimcheck.bundleHolder" (dict "root" . "annotations" dict) | nindent 2 }}
spec:
  group: review.claimcheck.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: claimcheck
    namespace: {{ .Release.Namespace }}
    port: {{ .Values.service.apiPort }}
