# shellcheck shell=sh
# What ccmctl runs on a host, as root. It arrives on standard input with one call at its end,
# so neither a path nor a file's content is ever on a command line.
set -eu
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

machine() {
  [ -d /run/systemd/system ] || fail "it does not run systemd"
  for tool in base64 cmp cp df flock grep readlink sync; do
    command -v "$tool" >/dev/null || fail "it has no $tool command"
  done
  echo "Hostname=$(uname -n)"
  echo "BootID=$(cat /proc/sys/kernel/random/boot_id)"
  echo "MachineID=$(cat /etc/machine-id)"
  echo "Kubelet=$(readlink "/proc/$(systemctl show kubelet.service -p MainPID | cut -d = -f 2)/exe")"
  systemctl show kubelet.service -p FragmentPath -p DropInPaths -p NeedDaemonReload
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
  { grep -laE 'kubelet|kube-apiserver|kube-controller-manager|cloud.provider' /proc/[0-9]*/cmdline 2>/dev/null || :; } |
    while read -r file; do
      line=$(base64 -w0 "$file" 2>/dev/null) || continue
      echo "$line $(grep -oE '[0-9a-f]{64}' "${file%cmdline}cgroup" 2>/dev/null | tail -n 1)"
    done
}

containers() {
  { grep -hoE 'pod[0-9a-f_-]{32,36}.*[0-9a-f]{64}' /proc/[0-9]*/cgroup 2>/dev/null || :; } | sort -u
}

# One writer at a time on a host.
lock() {
  (umask 077 && mkdir -p -- "$1")
  exec 9>"$1/lock"
  flock -w 30 9 || fail "another ccmctl is writing on this host"
}

# Makes DESTINATION hold the bytes of CONTENT with the owner, mode and attributes of MODEL, or leaves it alone.
# The temporary name starts with a dot, which keeps the kubelet from loading it as a static pod.
install_like() {
  model=$1 content=$2 destination=$3
  temporary="${destination%/*}/.${destination##*/}.ccmctl"
  rm -f -- "$temporary"
  if cp -a -- "$model" "$temporary" && cat -- "$content" >"$temporary" && cmp -s -- "$content" "$temporary" && sync -- "$temporary"; then
    mv -f -- "$temporary" "$destination"
    sync -- "${destination%/*}/"
  else
    rm -f -- "$temporary"
    fail "could not write $destination"
  fi
}

# At once, and not with the restart: a reload also brings in drop-ins that no check has seen yet.
reload_for() {
  case $1 in */systemd/*) systemctl daemon-reload ;; esac
}

# replace_file ROOT BACKUP PATH EXPECTED CONTENT, the last two in base64.
replace_file() {
  lock "$1"
  backup=$2 file=$(readlink -f -- "$3")
  if printf %s "$5" | base64 -d | cmp -s -- - "$file"; then return 0; fi
  printf %s "$4" | base64 -d | cmp -s -- - "$file" || fail "$3 changed after it was read"
  (umask 077 && mkdir -p -- "$backup")
  # A backup is never overwritten. This one is from an attempt whose edit someone took back by hand.
  if [ -e "$backup/original" ] && ! cmp -s -- "$backup/original" "$file"; then
    mv -- "$backup/original" "$backup/original.$(date +%s)"
  fi
  [ -e "$backup/original" ] || install_like "$file" "$file" "$backup/original"
  printf '%s\n' "$3" >"$backup/path"
  (umask 077 && printf %s "$5" | base64 -d >"$backup/edited") || fail "could not write $backup/edited"
  sync -- "$backup/path" "$backup/edited"
  install_like "$file" "$backup/edited" "$file"
  reload_for "$3"
}

# restore_file ROOT BACKUP PATH
restore_file() {
  lock "$1"
  backup=$2 file=$(readlink -f -- "$3")
  [ -e "$backup/original" ] || fail "there is no backup in $backup"
  if cmp -s -- "$backup/original" "$file"; then return 0; fi
  cmp -s -- "$backup/edited" "$file" || fail "$3 changed after ccmctl edited it; its backup is $backup/original"
  install_like "$backup/original" "$backup/original" "$file"
  reload_for "$3"
}

restart_kubelet() {
  systemctl reset-failed kubelet.service 2>/dev/null || :
  systemctl restart kubelet.service
  date -u +%Y-%m-%dT%H:%M:%S.%NZ
}

kubelet_log() {
  journalctl -u kubelet.service -n 200 -o cat --no-pager
}

# Read from the host, as the API server may be the component that failed.
container_log() {
  newest=
  for file in /var/log/pods/kube-system_"$1"-*/"$1"/*.log; do
    # shellcheck disable=SC3013 # dash, bash and busybox all have -nt
    if [ -z "$newest" ] || [ "$file" -nt "$newest" ]; then newest=$file; fi
  done
  [ ! -f "$newest" ] || tail -n 200 -- "$newest" | cut -d ' ' -f 4-
}
