#!/bin/sh
# Usage: two_hosts.sh MPIRUN_ARGUMENT... Start it as the first process of new network, UTS, mount
# and process namespaces, which become the host `east`. It adds `west` across a veth link, which is
# the only way out of either. The link's counters are left in link.json, in the current folder.
set -eu
[ $$ = 1 ] || { echo "$0 needs namespaces of its own" >&2 && exit 2; }

printf '127.0.0.1 localhost\n10.0.0.1 east\n10.0.0.2 west\n' >hosts
mount --bind hosts /etc/hosts

unshare --net --uts sleep infinity &
west=$!
while [ "$(readlink /proc/$west/ns/uts)" = "$(readlink /proc/1/ns/uts)" ]; do sleep 0.01; done
on_west="nsenter --target $west --net --uts"

ip link add wire type veth peer name wire netns $west
join='hostname $1 && ip link set lo up && ip address add $2/24 dev wire && ip link set wire up'
sh -c "$join" sh east 10.0.0.1
$on_west sh -c "$join" sh west 10.0.0.2

# mpirun calls this in place of ssh. The checking plugin's devices there are other ones.
printf '#!/bin/sh\nshift\nSPARGO_CHECKING_FIRST_UUID=100 exec %s sh -c "$*"\n' "$on_west" >agent
chmod +x agent

status=0
mpirun --mca plm_rsh_agent "$PWD/agent" --mca btl self,vader,tcp --mca btl_tcp_if_include wire \
  --mca oob_tcp_if_include wire --host east:3,west:3 "$@" || status=$?
ip -json -statistics link show wire >link.json
exit $status
