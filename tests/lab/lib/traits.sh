# shellcheck shell=bash
# Hosts as old clusters have them. $LAB_TRAITS lists HOST=TRAIT; a host with none is Debian 12 with containerd.

has() { [[ -e $RUN/$1/traits/$2 ]]; }

runtime_of() {
  if has "$1" docker; then echo docker; elif has "$1" crio; then echo crio; else echo containerd; fi
}

cri_socket() {
  case $(runtime_of "$1") in
    docker) echo /var/run/dockershim.sock ;;
    crio) echo unix:///var/run/crio/crio.sock ;;
    containerd) echo unix:///run/containerd/containerd.sock ;;
  esac
}

cgroup_driver() { if has "$1" systemd-cgroups; then echo systemd; else echo cgroupfs; fi; }

# unpack_packages FOLDER PACKAGE..., with what they need beyond the hosts' tree, as a layer to lay over it.
unpack_packages() {
  local file
  rm -rf "$1"
  mkdir -p "$1"/{debs/partial,tree/usr/{bin,sbin,lib}}
  ln -s usr/{bin,sbin,lib} "$1/tree/"
  apt-get update -qq
  apt-get install -y -qq --download-only --no-install-recommends -o Dir::State::status="$CACHE/base/var/lib/dpkg/status" \
    -o Dir::Cache="$1/debs" -o Dir::Cache::archives="$1/debs" "${@:2}" >/dev/null
  for file in "$1"/debs/*.deb; do dpkg-deb --fsys-tarfile "$file" | tar x --keep-directory-symlink -C "$1/tree"; done
  rm -r "$1/debs"
}

install_docker() { unpack_packages "$CACHE/docker" 'docker.io=20.10.24+*'; }
install_conmon_and_skopeo() { unpack_packages "$CACHE/crio-tools" 'conmon=2.1.6+*' 'skopeo=1.9.3+*'; }

install_traits() {
  local setting
  for setting in ${LAB_TRAITS:-}; do
    case ${setting#*=} in
      docker) once "$CACHE/docker/.whole" install_docker ;;
      crio)
        [[ -x ${LAB_CRIO:-}/crio && -x $LAB_CRIO/pinns ]] || die "LAB_CRIO must name a folder with crio and pinns"
        once "$CACHE/crio-tools/.whole" install_conmon_and_skopeo
        ;;
      centos7) [[ -z ${HOSTS_OLD_TREE:-} || -x $HOSTS_OLD_TREE/usr/lib/systemd/systemd ]] || die "$HOSTS_OLD_TREE has no usr/lib/systemd/systemd" ;;
      read-only-usr | systemd-cgroups) ;;
      *) die "expected HOST=docker, crio, centos7, read-only-usr or systemd-cgroups in LAB_TRAITS" ;;
    esac
  done
}

add_layer() { printf '%s:' "$(realpath "$2")" >>"$RUN/$1/layers"; }

# add_runtime HOST NAME COMMAND
add_runtime() {
  local units=$RUN/$1/upper/etc/systemd/system
  printf '[Unit]\nAfter=containerd.service\nBefore=kubelet.service\n[Service]\nType=notify\nExecStart=%s\nDelegate=yes\nKillMode=process\n' \
    "$3" >"$units/$2.service"
  mkdir -p "$units/multi-user.target.wants" "$RUN/$1/upper/opt/cni"
  ln -s "../$2.service" "$units/multi-user.target.wants/"
  ln -s /usr/lib/cni "$RUN/$1/upper/opt/cni/bin"
  install -D "$HERE/lib/runc.sh" "$RUN/$1/upper/usr/local/sbin/runc"
}

prepare_docker() {
  local root=$RUN/$1/upper
  add_layer "$1" "$CACHE/docker/tree"
  add_runtime "$1" docker '/usr/sbin/dockerd --containerd /run/containerd/containerd.sock'
  mkdir "$root/etc/docker"
  cat >"$root/etc/docker/daemon.json" <<END
{
  "log-driver": "json-file", "storage-driver": "overlay2", "exec-opts": ["native.cgroupdriver=$(cgroup_driver "$1")"],
  "bridge": "none", "iptables": false, "group": "root", "oom-score-adjust": 0
}
END
}

prepare_crio() {
  local root=$RUN/$1/upper
  add_layer "$1" "$CACHE/crio-tools/tree"
  add_runtime "$1" crio /usr/bin/crio
  install "$LAB_CRIO"/{crio,pinns} "$root/usr/bin/"
  ln -s /dev/null "$root/etc/systemd/system/containerd.service"
  mkdir "$root"/etc/{crio,containers}
  echo 'unqualified-search-registries = ["docker.io"]' >"$root/etc/containers/registries.conf"
  printf '[storage]\ndriver = "overlay"\ngraphroot = "/var/lib/containers/storage"\nrunroot = "/run/containers/storage"\n' \
    >"$root/etc/containers/storage.conf"
  cat >"$root/etc/crio/crio.conf" <<END
[crio.runtime]
cgroup_manager = "$(cgroup_driver "$1")"
conmon_cgroup = "pod"
[crio.image]
pause_image = "$(grep /pause: "$IMAGES/names")"
pause_command = ""
END
}

# Debian's units are not for systemd 219, so it gets those of the host suite, and Debian's for sshd and containerd.
prepare_old_systemd() {
  local lib=$RUN/$1/upper/usr/lib/systemd
  add_layer "$1" "$HOSTS_OLD_TREE"
  mkdir -p "$lib"/{system,system-generators}
  "$PYTHON" -c 'import os, sys; [os.setxattr(path, "trusted.overlay.opaque", b"y") for path in sys.argv[1:]]' "$lib"/*
  cp "$HERE"/../hosts/units/* "$CACHE"/base/usr/lib/systemd/system/{ssh,containerd}.service "$lib/system/"
  rm "$lib/system/kubelet.service"
  mv "$lib/system/default.target" "$lib/system/multi-user.target"
  ln -s multi-user.target "$lib/system/default.target"
  sed -i '/^StartLimitIntervalSec/d; /^Restart=/a StartLimitInterval=0' "$RUN/$1/upper/etc/systemd/system/kubelet.service"
}

prepare_centos7() {
  local usr=$RUN/$1/upper/usr shim
  ln -s bash "$usr/bin/sh"
  [[ -z ${HOSTS_OLD_TREE:-} ]] || prepare_old_systemd "$1"
  # Root's path has sbin first.
  for shim in "$HERE"/../hosts/shims/*; do
    [[ -n ${HOSTS_OLD_TREE:-} && -e $HOSTS_OLD_TREE/usr/bin/${shim##*/} ]] || cp "$shim" "$usr/sbin/"
  done
}

# Runs before the host's first boot.
prepare_traits() {
  local setting trait
  for setting in ${LAB_TRAITS:-}; do
    [[ ${setting%=*} == "$1" ]] || continue
    mkdir -p "$RUN/$1"/{traits,upper/usr/{bin,sbin}}
    touch "$RUN/$1/traits/${setting#*=}"
  done
  for trait in docker crio centos7; do ! has "$1" "$trait" || "prepare_$trait" "$1"; done
  # Joining would be too late.
  ! has "$1" read-only-usr || ln -s /bin/true "$RUN/$1/upper/usr/bin/crictl"
}

runtime_answers() {
  case $(runtime_of "$1") in
    docker) on_host "$1" docker version ;;
    crio) on_host "$1" curl -fsS --unix-socket /run/crio/crio.sock http://crio/info ;;
    containerd) on_host "$1" ctr version ;;
  esac
}

# load_image HOST ARCHIVE
load_image() {
  local name
  name=$(tar xOf "$2" manifest.json | jq -r '.[0].RepoTags[0]')
  case $(runtime_of "$1") in
    docker) on_host "$1" docker load ;;
    crio) on_host "$1" skopeo --insecure-policy copy docker-archive:/dev/stdin "containers-storage:$name" ;;
    containerd) on_host "$1" ctr -n k8s.io images import - ;;
  esac <"$2" >/dev/null
}
