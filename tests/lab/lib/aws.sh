# shellcheck shell=bash disable=SC2034 # the other scripts use these
# The lab on AWS: moto, and a stand-in for instance metadata.

CCM_USER=''

install_cloud() { :; } # It is part of every install.

# Hosts are called cp1, w1, ... Nodes take the instance's private DNS name.
node_name() { echo "ip-$(address "$1" | tr . -).ec2.internal"; }

start_cloud() {
  local host addresses=()
  for host; do addresses+=("$(address "$host")"); done
  serve_cloud "$PYTHON" "$HERE/aws.py" "$NET.1" "$RUN" "${addresses[@]}"
  retry 120 test -s "$RUN/cloud.conf"
}

# Runs before the host's first boot.
prepare_for_cloud() {
  local etc=$RUN/$1/upper/etc
  install -m 600 "$RUN/cloud.conf" "$etc/kubernetes/cloud.conf"
  # The AWS client goes to the stand-in, never to the real metadata address.
  cat >"$etc/systemd/system/kubelet.service.d/20-aws.conf" <<END
[Service]
Environment=AWS_EC2_METADATA_SERVICE_ENDPOINT=http://$NET.1:5001 AWS_ACCESS_KEY_ID=lab AWS_SECRET_ACCESS_KEY=$SECRET
END
  [[ $1 == cp* ]] || return 0
  # No image has credentials, so the CCM works only if ccmctl carries these over.
  cat >"$etc/kubernetes/patches/kube-controller-manager.yaml" <<END
spec:
  containers:
  - name: kube-controller-manager
    env: [{name: AWS_ACCESS_KEY_ID, value: lab}, {name: AWS_SECRET_ACCESS_KEY, value: $SECRET}]
END
}

start_balancers() {
  operator kubectl apply -f "$HERE/balancers.yaml" >/dev/null
  retry 120 has_address classic hostname
  retry 120 has_address network hostname
}
