{{- $certManager := .Values.certificates.certManager.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
  {{- with .Values.deploymentAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    {{- /* A node has room for one replica, and there may be no spare node. */}}
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "claimcheck.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "claimcheck.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        # The webhooks' paths get their secret once every Pod says that it can serve them.
        claimcheck.dev/secret-paths: "true"
        {{- with .Values.claimMakers }}
        claimcheck.dev/claim-makers: {{ sha256sum . }}
        {{- end }}
    spec:
      serviceAccountName: claimcheck
      # No user ID is named, so that OpenShift can assign one.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "claimcheck.selector" . | nindent 14 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: claimcheck
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --logging-format=json
            - {{ printf "--capsule-configuration=%s" .Values.capsule.configuration | quote }}
            - {{ printf "--capsule-controller=%s" .Values.capsule.controller | quote }}
            {{- if eq (include "claimcheck.replaces-default-class" .) "true" }}
            - --replace-default-class
            {{- end }}
            {{- if ne (int .Values.ports.api) 8443 }}
            - --secure-port={{ .Values.ports.api }}
            {{- end }}
            {{- if not .Values.webhooks.enabled }}
            - --webhook-port=0
            {{- else if ne (int .Values.ports.webhook) 9443 }}
            - --webhook-port={{ .Values.ports.webhook }}
            {{- end }}
            {{- if not (include "claimcheck.holds-volumes" .) }}
            - --hold-volumes=false
            {{- end }}
            {{- if not (include "claimcheck.labels-volumes" .) }}
            - --labeller=false
            {{- else if .Values.enforcement.namespaces }}
            - --labeller-namespaces={{ join "," .Values.enforcement.namespaces }}
            {{- end }}
            {{- range .Values.handover.users }}
            - {{ printf "--handover-user=%s" . | quote }}
            {{- end }}
            {{- range .Values.handover.groups }}
            - {{ printf "--handover-group=%s" . | quote }}
            {{- end }}
            {{- if $certManager }}
            - --tls-cert-file=/tls/tls.crt
            - --tls-private-key-file=/tls/tls.key
            {{- else }}
            - --certificate-lifetime={{ .Values.certificates.lifetime }}
            {{- end }}
            {{- if .Values.claimMakers }}
            - --claim-makers=/claim-makers/makers.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: api, containerPort: {{ .Values.ports.api }}}
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
          startupProbe:
            httpGet: {path: /livez, port: api, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: api, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if or $certManager .Values.claimMakers }}
          volumeMounts:
            {{- if $certManager }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if .Values.claimMakers }}
            - {name: claim-makers, mountPath: /claim-makers, readOnly: true}
            {{- end }}
      volumes:
        {{- if $certManager }}
        - {name: tls, secret: {secretName: claimcheck-tls}}
        {{- end }}
        {{- if .Values.claimMakers }}
        - {name: claim-makers, configMap: {name: claimcheck-claim-makers}}
        {{- end }}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "claimcheck.selector" . | nindent 6 }}
