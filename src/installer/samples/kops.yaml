apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
spec:
  cloudProvider: CLOUD
