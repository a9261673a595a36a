# shellcheck shell=bash
# A host: Linux namespaces over a Debian tree, with real systemd, sshd and containerd.

CGROUPS=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)

write_host_files() {
  local host=$1 root=$RUN/$1/upper ip unit
  ip=$(address "$host")
  mkdir -p "$root"/etc/{kubernetes,containerd,cni/net.d,default,sudoers.d,ssh/sshd_config.d,systemd/system/kubelet.service.d}
  [[ $host == w* ]] || mkdir "$root/etc/kubernetes/patches"
  install -m 644 "$RUN/id.pub" "$root/etc/ssh/lab_key"
  echo 'AuthorizedKeysFile /etc/ssh/lab_key' >"$root/etc/ssh/sshd_config.d/lab.conf"
  echo 'admin ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/admin"
  echo "$host" >"$root/etc/hostname"
  tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
  : >"$root/etc/resolv.conf"
  printf '127.0.0.1 localhost\n%s %s\n' "$ip" "$host" >"$root/etc/hosts"
  # These would change the real machine, or wait for hardware.
  for unit in systemd-{sysctl,binfmt,modules-load,timesyncd,pstore}.service proc-sys-fs-binfmt_misc.automount getty.target \
    {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,systemd-tmpfiles-clean}.timer; do
    ln -s /dev/null "$root/etc/systemd/system/$unit"
  done
  cat >"$root/etc/containerd/config.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$(grep /pause: "$IMAGES/names")"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  cni.bin_dir = "/usr/lib/cni"
END
  cat >"$root/etc/cni/net.d/10-lab.conflist" <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "198.19.${ip##*.}.0/24"}}]}
END
}

connect_to_hub() {
  local space=$HUB-$1
  ip netns add "$space"
  ip -n "$HUB" link add "$1" type veth peer eth0 netns "$space"
  ip -n "$HUB" link set "$1" master br0 up
  ip -n "$space" addr add "$(address "$1")/24" dev eth0
  ip -n "$space" link set eth0 up
  ip -n "$space" link set lo up
  ip -n "$space" route add default via "$NET.1"
}

# Moves the calling subshell into cgroups of the host's own, below those that the lab was started in.
enter_own_cgroups() {
  local controller own setting
  for controller in "${CGROUPS[@]}"; do
    own=/sys/fs/cgroup/$controller$(sed -n "s/^[0-9]*:\(name=\)\?$controller://p" /proc/self/cgroup)/$HUB-$1
    mkdir -p "$own"
    echo "$own" >>"$RUN/cgroups"
    if [[ $controller == cpuset ]]; then
      for setting in cpus mems; do cat "$own/../cpuset.$setting" >"$own/cpuset.$setting"; done
    fi
    echo "$BASHPID" >"$own/cgroup.procs"
  done
}

power_on() {
  local host=$1 folder=$RUN/$1 parent
  (
    enter_own_cgroups "$host"
    exec nsenter --net="/run/netns/$HUB-$host" unshare --mount --pid --uts --ipc --cgroup --fork --kill-child "$HERE/lab" become-machine "$host"
  ) >"$folder/console.log" 2>&1 </dev/null &
  parent=$!
  retry 20 pgrep -P "$parent" -x systemd
  remember "$(pgrep -P "$parent" -x systemd)" "$folder/pid"
  retry 60 runtime_answers "$host"
}

# As by a power cut: no service is stopped, and all that is in memory is lost.
power_off() {
  local pid
  pid=$(recall "$RUN/${1:?which host?}/pid")
  kill -KILL "$pid"
  retry 30 test ! -e "/proc/$pid"
  rm "$RUN/$1/pid"
}

reboot_machine() {
  power_off "$@"
  power_on "$1"
}

boot_machine() {
  local host=$1 image
  mkdir -p "$RUN/$host"/{root,upper,work,var-lib}
  write_host_files "$host"
  write_kubelet_unit "$host"
  prepare_traits "$host"
  connect_to_hub "$host"
  prepare_for_cloud "$host"
  power_on "$host"
  on_host "$host" sh -ec '
    useradd -m -p "*" admin && useradd -m -p "*" guest
    systemctl -q enable kubelet'
  for image in "$IMAGES"/*.tar; do load_image "$host" "$image"; done
}

# Runs as PID 1 of the host's namespaces.
become_machine() {
  local folder=$RUN/$1 root=$RUN/$1/root name
  hostname "$1"
  mount --make-rprivate /
  mount -t overlay overlay -o "lowerdir=$(cat "$folder/layers" 2>/dev/null)$CACHE/base,upperdir=$folder/upper,workdir=$folder/work" "$root"
  mount --bind "$folder/var-lib" "$root/var/lib" # containerd cannot stack an overlay on an overlay
  ! has "$1" read-only-usr || mount --bind -o ro "$root/usr" "$root/usr"
  mount --bind -o ro "$K8S_BIN" "$root/usr/local/bin"
  mount -t proc proc "$root/proc"
  mount -t sysfs -o ro sysfs "$root/sys"
  if [[ -d $folder/sys-class ]]; then # Made-up hardware. Of the real classes, the kubelet needs only this one.
    mkdir -p "$folder/sys-class/net"
    mount --bind "$root/sys/class/net" "$folder/sys-class/net"
    mount --rbind "$folder/sys-class" "$root/sys/class"
  fi
  mount -t tmpfs tmpfs "$root/run"
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  for name in null zero full random urandom tty; do cp -a "/dev/$name" "$root/dev/"; done
  mkdir "$root/dev/pts"
  mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
  ln -s null "$root/dev/kmsg"
  mount -t tmpfs -o mode=755 tmpfs "$root/sys/fs/cgroup"
  for name in "${CGROUPS[@]}"; do
    mkdir "$root/sys/fs/cgroup/$name"
    mount -t cgroup -o "${name/systemd/none,name=systemd}" cgroup "$root/sys/fs/cgroup/$name"
  done
  # Or systemd would try to mount the other hierarchies, and leave empty folders that CRI-O takes for them.
  if has "$1" centos7 || has "$1" crio; then mount -o remount,ro "$root/sys/fs/cgroup"; fi
  # The kubelet writes these settings of the whole machine, so it gets private copies.
  for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,core_pattern,keys/root_maxkeys,keys/root_maxbytes}; do
    [[ -e $root/proc/sys/$name ]] || continue
    cat "/proc/sys/$name" >"$root/run/sysctl-${name//\//-}"
    mount --bind "$root/run/sysctl-${name//\//-}" "$root/proc/sys/$name"
  done
  cd "$root" || exit
  pivot_root . media
  umount -l /media
  mount --make-rshared /
  # Without the argument systemd also mounts the unified hierarchy, which every host would share.
  exec env -i container=other /sbin/init systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1
}
