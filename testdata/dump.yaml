apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      kubernetes.io/hostname: db-1
      node-role.kubernetes.io/control-plane: ""
    name: ip-192-0-2-7.ec2.internal
  spec:
    providerID: aws:///us-east-1a/i-0123456789abcdef0
  status:
    addresses:
    - address: 192.0.2.7
      type: InternalIP
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.26.4
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      component: kube-controller-manager
    name: kube-controller-manager-ip-192-0-2-7.ec2.internal
    namespace: kube-system
  spec:
    containers:
    - command:
      - kube-controller-manager
      args:
      - --cloud-provider=aws
      - --configure-cloud-routes=false
      env:
      - name: AWS_SECRET_ACCESS_KEY
        value: hunter2
      image: registry.k8s.io/kube-controller-manager:v1.26.4
      name: kube-controller-manager
    nodeName: ip-192-0-2-7.ec2.internal
  status:
    containerStatuses:
    - name: kube-controller-manager
      ready: true
    phase: Running
kind: List
