{{- with .Values }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ .nameOverride }}, labels: {k8s-app: {{ .nameOverride }}}}
spec:
  selector: {matchLabels: {k8s-app: {{ .nameOverride }}}}
  template:
    metadata: {labels: {k8s-app: {{ .nameOverride }}}}
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-node-critical
      hostNetwork: {{ .hostNetworking }}
      dnsPolicy: {{ .dnsPolicy }}
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      securityContext: {{ toJson .podSecurityContext }}
      volumes: {{ toJson .extraVolumes }}
      containers:
      - name: {{ $.Chart.Name }}
        image: {{ .image.repository }}:{{ .image.tag }}
        args: {{ toJson .args }}
        env: {{ toJson .env }}
        resources: {{ toJson .resources }}
        securityContext: {{ toJson .securityContext }}
        volumeMounts: {{ toJson .extraVolumeMounts }}
{{- end }}
