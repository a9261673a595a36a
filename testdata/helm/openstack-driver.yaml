clusterID: kubernetes
secret:
  enabled: true
  create: false
  hostMount: false
  name: cinder-csi-config
storageClass:
  enabled: false
imagePullSecrets: []
priorityClassName: system-node-critical
csi:
  plugin:
    image:
      repository: registry.k8s.io/provider-os/cinder-csi-plugin
      tag: v1.27.3
    extraEnv: []
    volumes: []
    volumeMounts:
    - name: cloud-config
      mountPath: /etc/kubernetes/cloud.conf
      subPath: cloud.conf
      readOnly: true
    nodePlugin:
      kubeletDir: /var/lib/kubelet
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
    controllerPlugin:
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
