# shellcheck shell=sh
# What ccmctl runs on a host, as root. It arrives on standard input with one call at its end,
# so neither a path nor a file's content is ever on a command line.
set -eu
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

main_process() {
  systemctl show "$1.service" -p MainPID | cut -d = -f 2
}

# Puts files and folders on disk. Before coreutils 8.24, `sync FILE` waits for every file system, a hung one too.
flush() {
  for flushed; do dd if=/dev/null conv=fsync status=none 1<"$flushed" || return; done
}

# set_timer NAME SECONDS PROGRAM WORD..., with nothing that systemd 219 lacks. That one talks despite --quiet.
# Only plain words are safe: after a reload, systemd 252 has a backslash before each semicolon.
set_timer() {
  name=$1 delay=$2
  shift 2
  said=$(systemd-run --quiet --unit="$name" --on-active="$delay" --timer-property=AccuracySec=1s "$@" 2>&1) ||
    { printf '%s\n' "${said:-systemd-run gave no reason}" >&2 && return 1; }
}

# Says why no revert timer could be set, or nothing.
try_timer() {
  probe=ccmctl-probe-$(date +%s)-$$
  if error=$(set_timer "$probe" 60 true 2>&1); then
    systemctl stop "$probe.timer" 2>/dev/null || :
  else
    printf '%s\n' "$error" | sed -n 1p
  fi
}

# machine PLUGIN_FOLDER
machine() {
  [ -d /run/systemd/system ] || fail "it does not run systemd"
  for tool in base64 cmp cp dd df flock grep readlink sleep systemd-run; do
    command -v "$tool" >/dev/null || fail "it has no $tool command"
  done
  echo "Hostname=$(uname -n)"
  echo "BootID=$(cat /proc/sys/kernel/random/boot_id)"
  echo "MachineID=$(cat /etc/machine-id)"
  echo "Kubelet=$(readlink "/proc/$(main_process kubelet)/exe")"
  [ ! -e "$1/.ccmctl" ] || echo OwnPlugin=yes
  for unit in kubelet kube-apiserver kube-controller-manager kube-scheduler; do
    systemctl show "$unit.service" -p LoadState -p FragmentPath -p DropInPaths -p NeedDaemonReload | sed "s/^/$unit./"
  done
}

read_file() {
  [ -e "$1" ] || return 0
  [ -f "$1" ] || fail "$1 is not a regular file"
  printf +
  base64 <"$1"
}

list_folder() {
  for file in "$1"/*; do
    [ ! -f "$file" ] || printf '%s\0' "$file"
  done
}

free_kilobytes() {
  path=$(readlink -m -- "$1")
  while [ ! -d "$path" ]; do path=$(dirname -- "$path"); done
  [ -w "$path" ] || { echo 0; return; }
  df -Pk -- "$path" | { read -r _ && read -r _ _ _ free _ && echo "$free"; }
}

# A process can exit at any point of these two.
processes() {
  { grep -laE 'kubelet|kube-apiserver|kube-controller-manager|kube-scheduler|cloud.provider' /proc/[0-9]*/cmdline 2>/dev/null || :; } |
    while read -r file; do
      line=$(base64 -w0 "$file" 2>/dev/null) || continue
      id=${file#/proc/}
      echo "${id%/*} $line $(grep -oE '[0-9a-f]{64}' "${file%cmdline}cgroup" 2>/dev/null | tail -n 1)"
    done
}

containers() {
  { grep -hoE 'pod[0-9a-f_-]{32,36}.*[0-9a-f]{64}' /proc/[0-9]*/cgroup 2>/dev/null || :; } | sort -u
}

# As a kubelet's probe does, it trusts any certificate.
health_status() {
  curl -q -gsk --noproxy '*' -m 2 -o /dev/null -w '%{http_code}' --url "$1" 2>/dev/null || :
}

check_format() {
  format=$(cat -- "$1/format" 2>/dev/null || :)
  [ "${format:-1}" = 1 ] || fail "$1 has format version $format; use the ccmctl release that wrote it, or a later one"
}

# One line for each backup in the folder that edits.sh describes.
backups() {
  check_format "$1"
  for backup in "$1"/index/*; do
    [ -d "$backup" ] || continue
    armed=no reverted=no
    [ ! -L "$1/armed/${backup##*/}" ] || armed=yes
    [ ! -e "$backup/reverted" ] || reverted=yes
    printf '%s %s %s' "$(cat -- "$backup/about")" $armed $reverted
    for part in path original edited; do printf ' ' && base64 -w0 <"$backup/$part"; done
    echo
  done
}

# Read from the host, as the API server may be the component that failed.
component_log() {
  newest=
  for file in /var/log/pods/kube-system_"$1"-*/"$1"/*.log; do
    # shellcheck disable=SC3013 # dash, bash and busybox all have -nt
    if [ -z "$newest" ] || [ "$file" -nt "$newest" ]; then newest=$file; fi
  done
  if [ "$(systemctl show "$1.service" -p LoadState)" = LoadState=loaded ]; then
    journalctl -u "$1.service" -n 200 -o cat --no-pager
  elif [ -f "$newest" ]; then
    tail -n 200 -- "$newest"
  fi
}
