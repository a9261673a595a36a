# shellcheck shell=bash disable=SC2034 # the other scripts use these
# The lab on OpenStack: a stand-in for its APIs and for instance metadata. The user brings the CCM.

CCM=$RUN/openstack-cloud-controller-manager # A link, as the image needs the program under this name.
CCM_USER=''

OPENSTACK_PASSWORD="$SECRET: #1 \"a\\b\"; no"  # The INI has to quote it.
OPENSTACK_CA=/etc/kubernetes/pki/openstack.crt # kubeadm mounts this folder in the control plane's pods.
# The provider cannot be given another. The hub takes it, so the hosts reach the stand-in there and nothing else.
METADATA=169.254.169.254

install_cloud() {
  hash openssl || die "install the missing tool; docs/lab.md lists what the lab needs"
  [[ -f ${CCMCTL_OPENSTACK_CCM:-} ]] || die "set CCMCTL_OPENSTACK_CCM to the path of openstack-cloud-controller-manager"
}

# Nodes take the server's name, which on a worker is not the host's.
node_name() { if [[ $1 == w* ]]; then echo "server-$1"; else echo "$1"; fi; }

ipv6_address() { echo "2001:2::$(address "$1" | cut -d . -f 4)"; } # The benchmarking range of IPv6.

start_cloud() {
  local host servers=()
  for host; do servers+=("$(node_name "$host"),$(address "$host"),$(ipv6_address "$host")"); done
  ln -s "$(realpath "$CCMCTL_OPENSTACK_CCM")" "$CCM"
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=openstack -addext "subjectAltName=IP:$NET.1" \
    -keyout "$RUN/openstack.key" -out "$RUN/openstack.crt" 2>/dev/null
  printf %s "$OPENSTACK_PASSWORD" >"$RUN/openstack.password"
  ip -n "$HUB" addr add "$METADATA/32" dev br0
  ip -n "$HUB" addr add 2001:2::1/64 dev br0 nodad
  serve_cloud PATH=/usr/sbin:/usr/bin "$PYTHON" -B "$HERE/openstack.py" "$NET.1" "$METADATA" "$RUN" "${servers[@]}"
  retry 60 test -s "$RUN/openstack.json"
}

# Runs before the host's first boot.
prepare_for_cloud() {
  local root=$RUN/$1/upper
  ip -n "$HUB-$1" addr add "$(ipv6_address "$1")/64" dev eth0 nodad
  install -D -m 600 "$RUN/openstack.crt" "$root$OPENSTACK_CA"
  cloud_conf | install -m 600 /dev/stdin "$root/etc/kubernetes/cloud.conf"
}

# By default the provider would first search the machine's disks for a config drive.
cloud_conf() {
  cat <<END
[Global]
auth-url = https://$NET.1/identity/v3
username = k8s
password = "$(sed 's/["\]/\\&/g' "$RUN/openstack.password")"
tenant-name = lab
domain-name = Default
region = west
ca-file = $OPENSTACK_CA

[LoadBalancer]
use-octavia = true
subnet-id = private-v4
floating-network-id = external
create-monitor = true
monitor-delay = 10s
monitor-timeout = 5s
monitor-max-retries = 3

[BlockStorage]
bs-version = v3

[Metadata]
search-order = metadataService
END
}

start_balancers() {
  operator kubectl apply -f "$HERE/openstack-balancers.yaml" >/dev/null
  retry 120 has_address floating ip
  retry 120 has_address internal ip
}
