#!/bin/sh
# Debian's runc, with no container's OOM score below 0, which needs a capability that the lab may lack.
# containerd has a setting for this. Docker and CRI-O have none.
previous=
for word; do
  [ "$previous" != --bundle ] || sed -Ei 's/("oomScoreAdj": *)-[0-9]+/\10/' "$word/config.json"
  previous=$word
done
exec /usr/sbin/runc "$@"
