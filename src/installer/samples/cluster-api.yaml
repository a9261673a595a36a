apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
spec:
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs:
          cloud-provider: CLOUD
      controllerManager:
        extraArgs:
          cloud-provider: CLOUD
    initConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          cloud-provider: CLOUD
    joinConfiguration:
      nodeRegistration:
        kubeletExtraArgs:
          cloud-provider: CLOUD
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            cloud-provider: CLOUD
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
spec:
  template:
    spec:
      bootstrap:
        configRef:
          kind: KubeadmConfigTemplate
          name: workers
