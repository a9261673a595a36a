machine:
  kubelet:
    extraArgs:
      cloud-provider: CLOUD
cluster:
  apiServer:
    extraArgs:
      cloud-provider: CLOUD
  controllerManager:
    extraArgs:
      cloud-provider: CLOUD
