#!/usr/bin/env bash
# Usage: check-readme.sh SERVER
# Builds the README's example outside the checkout, as its reader would, and waits for it to print the server's board.
set -euo pipefail
binding=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

sed -n '/^```go$/,/^```$/{//!p}' "$binding/README.md" >main.go
go mod init reader
go mod edit -require mcplisten@v0.0.0 -replace mcplisten="$binding"
go vet .
go build -o example .

mkfifo output
timeout 120 ./example "$1" >output &
grep -m 1 -F '[ ] ship' output
kill -INT $!
wait $!
