#!/bin/bash
# Starts a one-node Slurm, runs a command against it, waits for the queue to empty, and stops it again:
#
#   tests/slurm/one-node.sh sbatch --array=0-2 examples/slurm.sh ...
#
# It needs root, and Debian's slurm-wlm and munge. It has its own key, sockets and files, and touches no other Slurm.
set -euo pipefail
PATH=$PATH:/usr/sbin

# The daemons listen on the address of the host's name, so they get a private one. With a private process table as
# well, nothing outlives this script.
if [[ ${1:-} != --inside ]]; then
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    unshare --uts --pid --fork --kill-child --mount-proc bash "$0" --inside "$state" "$@"
    exit
fi
state=$2
shift 2
# The first process of a process table gets only the signals that it traps.
trap 'exit 1' HUP INT TERM
hostname localhost
chmod 755 "$state"

fail() {
    echo "$1" >&2
    tail -n 20 "$state"/*.log >&2
    exit 1
}

# Tries a command until it succeeds, for some seconds.
within() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.2
    done
}

# The addresses, in the kernel's hexadecimal, at which a port is listened on.
listeners() {
    cat /proc/net/tcp* | awk -v port="$(printf ':%04X$' "$1")" '$4 == "0A" && $2 ~ port { sub(/:.*/, "", $2); print $2 }'
}

port=$((20000 + RANDOM % 10000))
while [[ -n $(listeners $port)$(listeners $((port + 1))) ]]; do port=$((port + 2)); done

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES State=UP
CONF
mkdir "$state/controller" "$state/node"

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --foreground --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
    --seed-file="$state/munged.seed" >"$state/munged.log" 2>&1 &
within 30 test -S "$state/munge.socket" || fail "munged did not start"
slurmctld -D >"$state/slurmctld.log" 2>&1 &
slurmd -D >"$state/slurmd.log" 2>&1 &

is_idle() { [[ -n $(listeners $port) && $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }
within 60 is_idle || fail "the node did not come up"
[[ $(listeners $port)$(listeners $((port + 1))) == 0100007F0100007F ]] || fail "Slurm listens beyond 127.0.0.1"

"$@"
is_empty() { [[ -z $(squeue --noheader) ]]; }
within 300 is_empty || fail "jobs are still queued: $(squeue)"
squeue --noheader --states=all --format='%j %T'
