#!/usr/bin/env bash
# Usage: check-example.sh SERVER
# Builds the README's example outside the checkout, against the library that pkg-config finds, and runs it.
set -euo pipefail
cd "$(dirname "$0")"
sed -n '/^```swift$/,/^```$/{/^```/!p}' README.md | diff - Example/Sources/main.swift

elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere"' EXIT
cp -R Package.swift Sources Tests Example "$elsewhere"
timeout 900 swift run --package-path "$elsewhere/Example" -Xswiftc -warnings-as-errors Example "$1" |
  grep -Fx '[x] ship'
