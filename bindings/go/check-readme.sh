#!/usr/bin/env bash
# Usage: check-readme.sh SERVER shared|static|PACKAGE
# Builds the README's example outside the checkout, as its reader would, and waits for it to print the server's board.
set -euo pipefail
server=$1 linking=$2
binding=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

case $linking in
shared) ;;
static) export GOFLAGS=-tags=mcplisten_static ;;
*)
  tar -xzf "$linking"
  binding=./mcplisten
  # Neither cargo nor pkg-config is there to help.
  PATH=$(dirname "$(command -v go)"):/usr/bin:/bin
  export PKG_CONFIG=false
  ;;
esac

sed -n '/^```go$/,/^```$/{//!p}' "$binding/README.md" >main.go
go mod init reader
go mod edit -require mcplisten@v0.0.0 -replace mcplisten="$binding"
go vet .
go build -o example .

if [ "$linking" != shared ]; then
  unset LD_LIBRARY_PATH
  if readelf --dynamic example | grep -E 'NEEDED.*(mcp_listen|libgcc)'; then
    echo "the program needs more than the C library" >&2
    exit 1
  fi
fi

mkfifo output
timeout 120 ./example "$server" >output &
grep -m 1 -F '[ ] ship' output
kill -INT $!
wait $!
