{{- if .Values.networkPolicy.enabled }}
{{- if not (kindIs "slice" .Values.networkPolicy.controlPlaneCIDRs) }}
{{- fail "networkPolicy.controlPlaneCIDRs must list the addresses that kube-apiserver calls from, or be [] where it calls only through konnectivity" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "claimcheck.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: api}, {port: webhook}]
      from:
        {{- range .Values.networkPolicy.controlPlaneCIDRs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
        # On GKE and AKS, kube-apiserver's calls come out of these Pods.
        {{- range list "k8s-app" "app" }}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: { {{- . }}: konnectivity-agent}}
        {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{port: api}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
