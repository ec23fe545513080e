#!/usr/bin/env bash
# Usage, as root: [EPOCHS=N] scripts/check-two-hosts.sh [MATCHSTICK]
# Runs a sweep as three MPI ranks on two hosts, and compares its files with those of one process. It
# does so once unbroken, and once with a rank killed, the job interrupted, and a resume after each.
# The hosts are network namespaces with their own names, joined only by a veth pair, and the second
# can't see the run folder. It needs Open MPI and iproute2. Each candidate must train long enough
# for the job to be caught midway, so raise EPOCHS on a fast machine.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
matchstick=$(realpath "${1:-$top/build/bin/matchstick}")
work=$(mktemp -d)
first=matchstick-$$-1
second=matchstick-$$-2

clean_up() {
  for host in "$first" "$second"; do
    ip netns pids "$host" | xargs -r kill -KILL || true
    ip netns delete "$host" || true
  done
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  echo "FAILED: $1" >&2
  tail -n 20 "$work/log" >&2
  exit 1
}

# Waits for up to two minutes until a command succeeds.
wait_until() {
  for _ in $(seq 2400); do
    "$@" && return
    sleep 0.05
  done
  fail "timed out waiting for: $*"
}

ip netns add "$first"
ip netns add "$second"
ip link add cable netns "$first" type veth peer name cable netns "$second"
for number in 1 2; do
  ip -netns "matchstick-$$-$number" address add "192.0.2.$number/24" dev cable
  ip -netns "matchstick-$$-$number" link set cable up
  ip -netns "matchstick-$$-$number" link set lo up
done

cd "$work"
mkdir runs
# mpirun calls this in place of ssh, with a host and a command line.
cat > remote-shell <<EOF
#!/bin/sh
shift
exec ip netns exec $second unshare --uts --ipc \
  sh -c "hostname second && mount -t tmpfs none $work/runs && \$*"
EOF
chmod +x remote-shell
cat > config.json <<EOF
{
  "data": {"train": "$top/data/penguins.csv", "target": "species"},
  "model": {"layers": [{"type": "dense", "units": 32}, "relu", {"type": "dropout", "rate": 0.2}, "dense"]},
  "training": {"epochs": ${EPOCHS:-2000}, "batch_size": 16, "ensemble": 2, "device": "cpu", "threads": 1},
  "sweep": {"optimizer.learning_rate": [0.001, 0.003, 0.01], "training.seed": [0, 2, 4]}
}
EOF

# Starts the job in the background, and sets `job` to the process id of mpirun.
start_job() {
  ip netns exec "$first" unshare --uts sh -c 'hostname first && exec "$@"' sh \
    mpirun --allow-run-as-root --bind-to none --host 192.0.2.1:1,192.0.2.2:2 -n 3 \
    --mca plm_rsh_agent "$work/remote-shell" --mca pml ob1 --mca btl self,vader,tcp \
    --mca btl_tcp_if_include cable --mca oob_tcp_if_include cable \
    "$matchstick" sweep config.json "$@" > log 2>&1 &
  job=$!
}

ranks_on() {
  for pid in $(ip netns pids "$1"); do
    if [ "$(readlink "/proc/$pid/exe")" = "$matchstick" ]; then echo "$pid"; fi
  done
}
no_rank_is_left() { [ -z "$(ranks_on "$first")$(ranks_on "$second")" ]; }
finished() { grep -sc ',ok$' runs/broken/leaderboard.csv || true; }
has_finished_more_than() { [[ $(finished) -gt $1 ]]; }

compare() {
  for name in model.safetensors history.jsonl leaderboard.csv config.json; do
    cmp "runs/alone/$name" "runs/$1/$name" || fail "$name of the $1 job differs from one process's"
  done
  echo "The $1 job wrote the same files as one process."
}

"$matchstick" sweep config.json --output runs/alone > log 2>&1 || fail "one process failed"

start_job --output runs/unbroken
wait "$job" || fail "the unbroken job failed"
compare unbroken

start_job --output runs/broken
wait_until has_finished_more_than 0
kill -KILL "$(ranks_on "$second" | sed -n 1p)"
if wait "$job"; then fail "the job succeeded although a rank was killed"; fi
wait_until no_rank_is_left
saved=$(finished)
echo "A rank on the second host was killed, with $saved of 9 candidates saved."

start_job --output runs/broken --resume
wait_until has_finished_more_than "$saved"
kill -TERM "$(ranks_on "$first")"
if wait "$job"; then fail "the job succeeded although it was interrupted"; fi
wait_until no_rank_is_left
grep -q 'interrupted, and saved' log || fail "rank 0 didn't report the interruption"
echo "The resumed job was interrupted, with $(finished) of 9 candidates saved."

start_job --output runs/broken --resume
wait "$job" || fail "the resumed job failed"
compare broken
