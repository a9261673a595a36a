# shellcheck shell=sh
# Runs a script as a systemd service, so that it outlives the exec stream that brought it.
set -eu

# start FOLDER SCRIPT, the script in base64. The folder is in memory and root's alone: a script can hold a whole file.
start() {
  umask 077
  mkdir -p -- "$1"
  printf %s "$2" | base64 -d >"$1/script"
  # The job removes its result itself, later: a fetch whose stream has died may still be running.
  printf 'cd %s || exit\nsh -s <script >out 2>err\necho $? >ended\nrm script\nmv ended status\nsleep 150\nrm -r %s\n' "$1" "$1" >"$1/run"
  systemd-run --quiet --unit="ccmctl-job-${1##*/}" /bin/sh "$1/run" || { rm -rf -- "$1" && exit 1; }
}

# fetch FOLDER MESSAGE_IF_LOST
fetch() {
  until [ -e "$1/status" ]; do
    [ -e "$1/run" ] || { echo "$2" >&2 && exit 1; }
    sleep 0.1
  done
  status=$(cat -- "$1/status")
  cat -- "$1/out"
  cat -- "$1/err" >&2
  exit "$status"
}
