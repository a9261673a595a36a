# shellcheck shell=bash disable=SC2034 # the other scripts use these
# The lab on vSphere: vcsim, VMware's vCenter simulator, with a virtual machine for each host.

CCM=$CACHE/ccms/vsphere/vsphere-cloud-controller-manager
CCM_USER=nobody # As in upstream's Dockerfile.

VCENTER_USER=k8s@vsphere.local
VCENTER_PASSWORD="$SECRET: #1 \"a\\b\"; no" # Both the INI and the YAML have to quote it.
VCENTER_CA=/etc/kubernetes/pki/vcenter.crt  # kubeadm mounts this folder in the control plane's pods.

install_cloud() {
  hash openssl || die "install the missing tool; docs/lab.md lists what the lab needs"
  "$HERE/../ccms/build" vcsim >/dev/null
  "$HERE/../ccms/build" vsphere >/dev/null
}

node_name() { echo "$1"; }

host_number() { address "$1" | cut -d . -f 4; }
bios_uuid() { echo "42100a0b-0c0d-4e0f-8000-0000000000$(host_number "$1")"; }

start_cloud() {
  local host machines=()
  for host; do machines+=("$host,$(address "$host"),$(bios_uuid "$host")"); done
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=vcenter -addext "subjectAltName=IP:$NET.1" \
    -keyout "$RUN/vcenter.key" -out "$RUN/vcenter.crt" 2>/dev/null
  printf %s "$VCENTER_PASSWORD" >"$RUN/vcenter.password"
  serve_cloud TMPDIR="$RUN" "$CACHE/ccms/vcsim/vcsim" -l "$NET.1:443" -cluster 0 -vm $# \
    -tlscert "$RUN/vcenter.crt" -tlskey "$RUN/vcenter.key" -username "$VCENTER_USER" -password "$RUN/vcenter.password"
  retry 60 grep GOVC_URL "$RUN/cloud.log"
  ip netns exec "$HUB" env -i "$PYTHON" "$HERE/vsphere.py" "$NET.1" "$RUN" "$VCENTER_USER" "${machines[@]}"
}

# Runs before the host's first boot. Workers get no config, and so no password.
prepare_for_cloud() {
  local root=$RUN/$1/upper dmi=$RUN/$1/sys-class/dmi/id uuid
  uuid=$(bios_uuid "$1")
  # The in-tree provider reports only the addresses of cards with one of VMware's prefixes.
  ip -n "$HUB-$1" link set eth0 address "00:50:56:00:00:$(host_number "$1")"
  mkdir -p "$dmi"
  echo "$uuid" >"$dmi/product_uuid"
  echo "VMware-$(tr -d - <<<"$uuid" | sed 's/../& /g; s/ /-/8; s/ $//')" >"$dmi/product_serial"
  [[ $1 == cp* ]] || return 0
  install -D -m 600 "$RUN/vcenter.crt" "$root$VCENTER_CA"
  cloud_conf "$uuid" | install -m 600 /dev/stdin "$root/etc/kubernetes/cloud.conf"
}

# Pods mount a /sys of their own, without the host's made-up serial number, so the control plane needs vm-uuid.
cloud_conf() {
  cat <<END
[Global]
user = $VCENTER_USER
password = "$(sed 's/["\]/\\&/g' "$RUN/vcenter.password")"
ca-file = $VCENTER_CA
vm-uuid = $1

[VirtualCenter "$NET.1"]
datacenters = DC0

[Workspace]
server = $NET.1
datacenter = DC0
folder = kubernetes
default-datastore = LocalDS_0

[Disk]
scsicontrollertype = pvscsi

[Labels]
region = k8s-region
zone = k8s-zone
END
}

start_balancers() { :; } # The in-tree provider has none.
