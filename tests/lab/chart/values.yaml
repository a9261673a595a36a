nameOverride: aws-cloud-controller-manager
nodeSelector: {node-role.kubernetes.io/control-plane: ""}
