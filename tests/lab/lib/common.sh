# shellcheck shell=bash disable=SC2034 # the other scripts use these
# Versions, places and small helpers.

ETCD=3.4.16
HELM_VERSION=4.2.0

CACHE=${LAB_CACHE:-/var/tmp/ccmctl-lab}
RUN=$CACHE/run${LAB_NAME:+-$LAB_NAME}
K8S=${LAB_K8S:-$(cat "$RUN/k8s.version" 2>/dev/null || echo 1.25.3)}
K8S_BIN=$CACHE/k8s-$K8S/bin
CCM=$CACHE/ccms/aws/aws-cloud-controller-manager
PYTHON=$CACHE/python/bin/python
images_of() { echo "$CACHE/images-$1-$(cksum <"$HERE/images.py" | cut -d ' ' -f 1)"; }
IMAGES=$(images_of "$K8S")

HUB=ccmctl-lab${LAB_NAME:+-$LAB_NAME} # Labs with different names can run side by side.
NET=198.18.0 # A benchmarking range. It exists only in the lab's namespaces, which have no uplink.
# The tests look for this in everything that ccmctl prints or saves.
SECRET=lab-marker-4f1c9b

say() { printf '[%3ds] %s\n' "$SECONDS" "$*" >&2; }
die() { say "$*" && exit 1; }

retry() {
  local seconds=$1
  until "${@:2}" >/dev/null 2>&1; do
    ((seconds-- > 0)) || { say "gave up on: ${*:2}" && return 1; }
    sleep 1
  done
}

# has_address SERVICE ip|hostname
has_address() { [[ -n $(operator kubectl get service "$1" -o "jsonpath={.status.loadBalancer.ingress[0].$2}") ]]; }

address() {
  case $1 in
    cp*) echo "$NET.$((10 + ${1#cp}))" ;;
    w*) echo "$NET.$((20 + ${1#w}))" ;;
  esac
}

# A process ID is kept with its start time, so that a stale file never names someone else's process.
start_time() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f 20; }
remember() { echo "$1 $(start_time "$1")" >"$2"; }
recall() {
  local pid started
  [[ -s $1 ]] && read -r pid started <"$1" && [[ -n $started && $(start_time "$pid") == "$started" ]] && echo "$pid"
  return 0
}

operator() {
  KUBECONFIG=${LAB_KUBECONFIG:-$RUN/kubeconfig} CCMCTL_STATE_DIR=${CCMCTL_STATE_DIR:-$RUN/.state} PATH=$K8S_BIN:$PATH \
    ip netns exec "$HUB" env -u HTTP_PROXY -u HTTPS_PROXY -u http_proxy -u https_proxy "$@"
}

on_host() {
  local pid
  pid=$(recall "$RUN/$1/pid")
  [[ -n $pid ]] || { say "$1 is not running" && return 1; }
  nsenter -a -t "$pid" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root "${@:2}"
}
