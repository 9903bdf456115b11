#!/usr/bin/env bash
# Usage: check-example.sh SERVER
# Builds the README's example outside the checkout, with the README's dependency on a git URL, and runs it.
set -euo pipefail
cd "$(dirname "$0")"
sed -n '/^```swift$/,/^```$/{/^```/!p}' README.md | diff - Example/Sources/main.swift

elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere"' EXIT
# A repository of the files as they are now, whether or not they are committed.
repository=$elsewhere/mcp-listen
mkdir -p "$repository/bindings/swift"
cp ../../Package.swift "$repository"
cp -R Sources Tests "$repository/bindings/swift"
git -C "$repository" init --quiet --initial-branch main
git -C "$repository" add .
git -C "$repository" -c user.name=test -c user.email=test@localhost commit --quiet --message test

cp -R Example "$elsewhere"
dependency=$(grep -o '\.package(url: "REPOSITORY"[^)]*)' README.md)
sed "s|\.package([^)]*)|${dependency/REPOSITORY/file://$repository}|" Example/Package.swift \
  >"$elsewhere/Example/Package.swift"
timeout 900 swift run --package-path "$elsewhere/Example" --disable-dependency-cache Example "$1" | grep -Fx '[x] ship'
