#!/usr/bin/env bash
# Godot 4, which only Debian's testing release has. It is unpacked with its libraries into a folder, by an apt with
# lists of its own, so that nothing is installed. That release moves, so the version cannot be pinned.
set -euo pipefail
home=${MCP_LISTEN_TOOLS:-$HOME/.cache/mcp-listen}/godot
[ -x "$home/godot" ] && exit

apt=$home/apt
mkdir -p "$apt"/{lists/partial,cache/archives/partial,parts} "$home/root"
: >"$apt/status"
# shellcheck disable=SC2016 # $(REPO_URI) is apt's own placeholder.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' 'Created-By: Packages' | sed -n 1p)
echo "deb $mirror forky main" >"$apt/sources.list"
apart=(apt-get -qq -o "Dir::Etc::sourcelist=$apt/sources.list" -o "Dir::Etc::sourceparts=$apt/parts"
  -o "Dir::State::lists=$apt/lists" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt/cache")
"${apart[@]}" update
"${apart[@]}" install -y --download-only --no-install-recommends godot
for package in "$apt"/cache/archives/*.deb; do
  dpkg-deb -x "$package" "$home/root"
done
rm -rf "$apt"

libraries=$home/root/usr/lib/x86_64-linux-gnu
cat >"$home/godot" <<LAUNCHER
#!/bin/sh
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$libraries/pulseaudio" "$home/root/usr/bin/godot" "\$@"
LAUNCHER
chmod +x "$home/godot"
