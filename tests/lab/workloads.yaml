# What must come through a migration untouched: a pod on every Node.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      - {key: node-role.kubernetes.io/master, operator: Exists}
      containers: [{name: web, image: "busybox:lab", command: [busybox, httpd, -f, -p, "8080"]}]
