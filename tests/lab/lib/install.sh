# shellcheck shell=bash
# Fetches what the lab needs, once. Each part is marked only when it is whole, so a broken install is done again.

# once MARK COMMAND...
once() {
  [[ ! -e $1 ]] || return 0
  say "${2//_/ }"
  "${@:2}"
  touch "$1"
}

install_packages() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends debootstrap iproute2 jq openssh-client procps >/dev/null
}

install_kubernetes() {
  rm -rf "$CACHE/k8s-$K8S"
  micromamba create -yq -p "$CACHE/k8s-$K8S" -c conda-forge kubernetes-{server,node,client}="$K8S"
}

install_etcd() {
  rm -rf "$CACHE/etcd"
  micromamba create -yq -p "$CACHE/etcd" -c conda-forge etcd="$ETCD"
}

install_helm() {
  rm -rf "$CACHE/helm"
  micromamba create -yq -p "$CACHE/helm" -c conda-forge kubernetes-helm="$HELM_VERSION"
}

install_python_packages() {
  python3 -m venv "$CACHE/python"
  "$PYTHON" -m pip install -q -r "$HERE/requirements.txt"
}

build_the_host_file_system() {
  local mirror packages=systemd,systemd-sysv,dbus,openssh-server,sudo,procps,curl,busybox-static
  packages+=,containerd,runc,containernetworking-plugins,iptables,iproute2,conntrack,ethtool,socat
  install_packages
  # shellcheck disable=SC2016 # apt's own placeholder
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
  rm -rf --one-file-system "$CACHE/base"
  debootstrap --variant=minbase --include="$packages" bookworm "$CACHE/base" "$mirror" >"$CACHE/debootstrap.log" ||
    { tail "$CACHE/debootstrap.log" >&2 && return 1; }
}

build_images() {
  rm -rf "$IMAGES"
  "$PYTHON" "$HERE/images.py" kubeadm "$K8S_BIN" "$CACHE/etcd/bin/etcd" "$CACHE/base/bin/busybox" "$IMAGES"
}

install_csi_driver() {
  "$HERE/../ccms/build" ebs >/dev/null
  "$HERE/../ccms/build" sidecars >/dev/null
}

install_all() {
  [[ $EUID == 0 ]] || die "the lab makes namespaces and cgroups, so it needs root"
  [[ -d /sys/fs/cgroup/memory ]] || die "the lab needs cgroup v1"
  hash cargo go micromamba python3 || die "install the missing tool; docs/lab.md lists what the lab needs"
  mkdir -p "$CACHE"
  hash ip jq pgrep ssh 2>/dev/null || install_packages
  once "$CACHE/k8s-$K8S/.whole" install_kubernetes
  once "$CACHE/etcd/.whole" install_etcd
  once "$CACHE/python/.whole-$(cksum <"$HERE/requirements.txt" | cut -d ' ' -f 1)" install_python_packages
  once "$CACHE/base/.whole" build_the_host_file_system
  "$HERE/../ccms/build" aws >/dev/null
  once "$IMAGES/.whole" build_images
}
