#!/usr/bin/env bash
# Starts or stops a local control plane with claimcheck. Usage: local.sh up|down DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$2"
dir=$(cd "$2" && pwd)

# The process ID alone could be another program's by now.
running() {
  [[ -f $dir/local.pid ]] && [[ $(ps -ww -o args= -p "$(<"$dir/local.pid")") == *"/bin/local $dir" ]]
}

down() {
  if running; then kill "$(<"$dir/local.pid")"; fi
  while running; do sleep 0.1; done
  if [[ -f $dir/local.pid ]]; then rm -rf "$dir"/{run,kubeconfig,claimcheck.pid,local.pid,local.log}; fi
}

up() {
  if running; then
    echo "A control plane already runs in $dir. Stop it with: make local-down" >&2
    exit 1
  fi
  down
  for name in run kubeconfig claimcheck.pid; do
    if [[ -e $dir/$name ]]; then
      echo "$dir/$name exists and is not from here. Choose another LOCAL_DIR." >&2
      exit 1
    fi
  done
  trap 'down; exit 130' INT TERM
  nohup "$root/bin/local" "$dir" >"$dir/local.log" 2>&1 </dev/null &
  echo $! >"$dir/local.pid"
  until [[ -s $dir/claimcheck.pid ]]; do
    if ! kill -0 $! 2>/dev/null; then
      cat "$dir/local.log" >&2
      exit 1
    fi
    sleep 0.1
  done
  echo "claimcheck runs. To use it: export KUBECONFIG=$dir/kubeconfig"
}

case $1 in
up) up ;;
down) down ;;
*) echo "usage: local.sh up|down DIR" >&2 && exit 2 ;;
esac
