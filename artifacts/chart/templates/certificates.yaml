{{- $certManager := .Values.certificates.certManager }}
# The server fills this in: the key of the webhooks' paths and, without cert-manager, the certificate.
apiVersion: v1
kind: Secret
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.unrestoredLabels" . | nindent 4 }}
{{- if $certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  secretName: claimcheck-tls
  secretTemplate:
    labels:
      {{- include "claimcheck.unrestoredLabels" . | nindent 6 }}
  dnsNames: [claimcheck.{{ .Release.Namespace }}.svc]
  duration: {{ .Values.certificates.lifetime }}
  issuerRef: {{ $certManager.issuerRef | default (dict "name" "claimcheck-ca") | toJson }}
{{- if not $certManager.issuerRef }}
---
# A CA that outlives the certificates, so that renewing one changes no bundle.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: claimcheck-ca
  namespace: {{ .Release.Namespace }}
spec:
  isCA: true
  commonName: claimcheck-ca
  secretName: claimcheck-ca
  duration: 87600h
  issuerRef: {name: claimcheck-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: claimcheck-self-signed
  namespace: {{ .Release.Namespace }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: claimcheck-ca
  namespace: {{ .Release.Namespace }}
spec:
  ca: {secretName: claimcheck-ca}
{{- end }}
{{- end }}
