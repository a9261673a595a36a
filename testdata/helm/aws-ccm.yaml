nameOverride: cloud-controller-manager
image:
  repository: registry.k8s.io/provider-aws/cloud-controller-manager
  tag: v1.27.10
imagePullSecrets: []
args:
- --cloud-provider=aws
- --secure-port=10268
- --webhook-secure-port=0
- --cloud-config=/etc/cloud-controller-manager/cloud.conf
- --cluster-name=kubernetes
- --controllers=cloud-node,service,cloud-node-lifecycle
- --configure-cloud-routes=false
- --leader-elect=true
- --bind-address=127.0.0.1
- --v=2
env:
- name: AWS_SECRET_ACCESS_KEY
  valueFrom:
    secretKeyRef:
      key: AWS_SECRET_ACCESS_KEY
      name: aws-cloud-controller-manager
hostNetworking: true
dnsPolicy: Default
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
tolerations:
- key: node-role.kubernetes.io/control-plane
  operator: Exists
- key: node.cloudprovider.kubernetes.io/uninitialized
  operator: Exists
- key: node.kubernetes.io/not-ready
  operator: Exists
resources:
  requests:
    cpu: 100m
    memory: 64Mi
securityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop:
    - ALL
  readOnlyRootFilesystem: true
podSecurityContext: null
extraVolumes:
- name: config
  secret:
    items:
    - key: cloud.conf
      path: cloud.conf
    secretName: aws-cloud-controller-manager
extraVolumeMounts:
- mountPath: /etc/cloud-controller-manager
  name: config
  readOnly: true
