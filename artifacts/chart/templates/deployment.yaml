{{- $certManager := .Values.certificates.certManager.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: claimcheck
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "claimcheck.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "claimcheck.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "claimcheck.labels" . | nindent 8 }}
      annotations:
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
            {{- if not .Values.webhooks.enabled }}
            - --webhook-port=0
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
            - {name: api, containerPort: 8443}
            - {name: webhook, containerPort: 9443}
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
