image:
  repository: public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver
  tag: v1.44.0
imagePullSecrets: []
awsAccessSecret: null
controller:
  k8sTagClusterId: null
  additionalArgs: []
  env:
  - name: AWS_REGION
    value: us-east-1
  - name: AWS_SECRET_ACCESS_KEY
    valueFrom:
      secretKeyRef:
        key: AWS_SECRET_ACCESS_KEY
        name: ebs-csi-config
  volumes: []
  volumeMounts: []
  securityContext:
    runAsNonRoot: false
    runAsUser: 0
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: node-role.kubernetes.io/control-plane
            operator: Exists
  tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
  - key: node.cloudprovider.kubernetes.io/uninitialized
    operator: Exists
  - key: node.kubernetes.io/not-ready
    operator: Exists
  - key: node.kubernetes.io/unschedulable
    operator: Exists
node:
  kubeletPath: /var/lib/kubelet
  additionalArgs: []
  env: []
  hostNetwork: true
  affinity: null
  enableWindows: false
