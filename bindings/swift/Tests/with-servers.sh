#!/usr/bin/env bash
# Usage: with-servers.sh OLDER_SERVER MIRROR_SERVER TASK_SERVER COMMAND...
# Runs COMMAND with the URLs of the servers. They start here because Swift may run in a chroot that has no Python.
set -euo pipefail
servers=()
trap 'kill "${servers[@]}"' EXIT

serve() {
  exec {output}< <(exec "$2" --http 0)
  servers+=($!)
  read -r "${1?}" <&"$output"
  export "${1?}"
}
serve OLDER_URL "$1"
serve MIRROR_URL "$2"
serve TASKS_URL "$3"
"${@:4}"
