nameOverride: cloud-controller-manager
image:
  repository: registry.k8s.io/provider-os/openstack-cloud-controller-manager
  tag: v1.27.3
imagePullSecrets: []
cluster:
  name: "\"kubernetes\""
enabledControllers:
- cloud-node
- service
- cloud-node-lifecycle
controllerExtraArgs: |
  - --secure-port=10268
  - --webhook-secure-port=0
  - --cloud-config=/etc/cloud-controller-manager/cloud.conf
  - --configure-cloud-routes=false
  - --leader-elect=true
  - --bind-address=127.0.0.1
  - --v=2
secret:
  enabled: false
  create: false
extraEnv: []
dnsPolicy: Default
priorityClassName: system-node-critical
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
podSecurityContext:
  runAsUser: null
extraVolumes:
- name: config
  secret:
    items:
    - key: cloud.conf
      path: cloud.conf
    secretName: openstack-cloud-controller-manager
extraVolumeMounts:
- mountPath: /etc/cloud-controller-manager
  name: config
  readOnly: true
