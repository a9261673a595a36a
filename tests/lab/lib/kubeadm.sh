# shellcheck shell=bash
# Kubernetes on the hosts, laid out as kubeadm's packages lay it out.

TOKEN=ccmctl.0123456789abcdef

write_kubelet_unit() {
  local etc=$RUN/$1/upper/etc
  cat >"$etc/systemd/system/kubelet.service" <<END
[Unit]
After=containerd.service
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/local/bin/kubelet
Restart=always
RestartSec=1
[Install]
WantedBy=multi-user.target
END
  cat >"$etc/systemd/system/kubelet.service.d/10-kubeadm.conf" <<'END'
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END
}

write_control_plane_files() {
  on_host "$1" tee /etc/kubernetes/audit.yaml >/dev/null <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, users: [kubernetes-admin]}]
END
}

mount_of() { echo "{name: $1, hostPath: $2, mountPath: $2, pathType: $3, readOnly: $4}"; }

kubeadm_config() {
  local host=$1 ip flags="cloud-provider: $CLOUD" config own=''
  [[ ! -e $RUN/$host/upper/etc/kubernetes/cloud.conf ]] || flags+=', cloud-config: /etc/kubernetes/cloud.conf'
  ip=$(address "$host")
  config=$(mount_of cloud-config /etc/kubernetes/cloud.conf File true)
  [[ $CLOUD != none ]] || flags='v: "0"' config=$(mount_of unused /etc/hostname File true)
  ! has "$host" systemd-cgroups || own=', cgroup-driver: systemd'
  echo "apiVersion: kubeadm.k8s.io/v1beta3"
  echo "nodeRegistration: {name: $(node_name "$host"), criSocket: '$(cri_socket "$host")', kubeletExtraArgs: {$flags$own}}"
  [[ $host == w* ]] || echo "patches: {directory: /etc/kubernetes/patches}"
  if [[ $host != cp1 ]]; then
    echo "kind: JoinConfiguration"
    echo "discovery: {bootstrapToken: {apiServerEndpoint: '$NET.11:6443', token: $TOKEN, unsafeSkipCAVerification: true}}"
    [[ $host == w* ]] || echo "controlPlane: {localAPIEndpoint: {advertiseAddress: $ip}}"
    return
  fi
  cat <<END
kind: InitConfiguration
bootstrapTokens: [{token: $TOKEN}]
localAPIEndpoint: {advertiseAddress: $ip}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
clusterName: lab
kubernetesVersion: v$K8S
controlPlaneEndpoint: $NET.11:6443
networking: {podSubnet: 198.19.0.0/17, serviceSubnet: 198.19.128.0/24}
apiServer:
  extraArgs: {$flags, audit-policy-file: /etc/kubernetes/audit.yaml, audit-log-path: /var/log/audit/api.log}
  extraVolumes:
  - $config
  - $(mount_of audit-policy /etc/kubernetes/audit.yaml File true)
  - $(mount_of audit-log /var/log/audit DirectoryOrCreate false)
controllerManager:
  extraArgs: {$flags, configure-cloud-routes: "false"}
  extraVolumes: [$config]
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
END
}

# Its kubeadm config is on standard input.
join_cluster() {
  local host=$1 command=(join --ignore-preflight-errors=all)
  on_host "$host" tee /etc/kubernetes/kubeadm.yaml >/dev/null
  [[ $host == w* ]] || write_control_plane_files "$host"
  if [[ $host == cp1 ]]; then
    command=(init '--skip-phases=preflight,addon')
  else
    # conda-forge has no crictl, and kubeadm only checks images with it.
    has "$host" read-only-usr || on_host "$host" ln -sf /bin/true /usr/bin/crictl
    [[ $host == w* ]] ||
      on_host cp1 sh -c 'cd /etc/kubernetes && tar c pki/ca.* pki/sa.* pki/front-proxy-ca.* pki/etcd/ca.*' | on_host "$host" tar x -C /etc/kubernetes
  fi
  on_host "$host" kubeadm "${command[@]}" --config /etc/kubernetes/kubeadm.yaml >"$RUN/$host/kubeadm.log" 2>&1 ||
    { tail -n 20 "$RUN/$host/kubeadm.log" >&2 && return 1; }
  [[ $host != cp1 ]] || on_host cp1 cat /etc/kubernetes/admin.conf >"$RUN/kubeconfig"
}

# The kubelets stay as they are. So does etcd, of which the lab has one release.
upgrade_control_plane() {
  local K8S=${1:?which release?} K8S_BIN=$CACHE/k8s-$1/bin IMAGES image
  IMAGES=$(images_of "$K8S")
  once "$CACHE/k8s-$K8S/.whole" install_kubernetes
  once "$IMAGES/.whole" build_images
  for image in "$IMAGES"/kube-*.tar; do load_image cp1 "$image"; done
  on_host cp1 sh -c 'cat >/root/kubeadm && chmod +x /root/kubeadm && ln -sf /bin/true /usr/bin/crictl' <"$K8S_BIN/kubeadm"
  # Its checks of CoreDNS fail, as the lab has none.
  on_host cp1 /root/kubeadm upgrade apply "v$K8S" --yes --etcd-upgrade=false --certificate-renewal=false \
    --patches /etc/kubernetes/patches --ignore-preflight-errors=all
}

# After `upgrade_control_plane`. The old kubelet is on a read-only mount, so the new one is mounted over it.
upgrade_node() {
  local host=${1:?which host?} release=${2:?which release?} program
  for program in kubeadm kubelet; do
    on_host "$host" sh -c "cat >/root/$program-$release && chmod +x /root/$program-$release" <"$CACHE/k8s-$release/bin/$program"
  done
  [[ $host == cp1 ]] || on_host "$host" "/root/kubeadm-$release" upgrade node --ignore-preflight-errors=all
  on_host "$host" mount --bind "/root/kubelet-$release" /usr/local/bin/kubelet
  on_host "$host" systemctl restart kubelet
}

# The in-tree provider names the Node itself, so it tolerates both of these. An external kubelet does not.
set_hostname_override() {
  local host=$1 flag label
  case $2 in
    none) flag='' label=$host ;;
    stale) flag=" --hostname-override=stale-$host" label=stale-$host ;;
    *) die "expected HOST=none or HOST=stale" ;;
  esac
  # kubeadm writes the flag only where the Node is not named after its host.
  on_host "$host" sed -i "s/ --hostname-override=[^ \"]*/$flag/; t; s/\"\$/$flag\"/" /var/lib/kubelet/kubeadm-flags.env
  on_host "$host" systemctl restart kubelet
  operator kubectl wait "node/$(node_name "$host")" --for="jsonpath={.metadata.labels.kubernetes\.io/hostname}=$label" --timeout=60s >/dev/null
}

# kubeadm wants a default route, to take its address from. This one leads nowhere.
lone_kubeadm() {
  local K8S=${1:?which release?}
  once "$CACHE/k8s-$K8S/.whole" install_kubernetes >&2
  unshare --net sh -ec "ip link add v0 type veth peer v1; ip addr add $NET.2/24 dev v0; ip link set v0 up; ip link set v1 up
    ip route add default via $NET.1; exec \"\$@\"" sh "$CACHE/k8s-$K8S/bin/kubeadm" "${@:2}"
}
