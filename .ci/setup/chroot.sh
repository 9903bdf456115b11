#!/usr/bin/env bash
# Debian 13 in a folder, for the tools that Debian 12 lacks: Swift, and a Wine that can load Rust's std.
# Later steps add their packages with `scripts/in-chroot apt-get install`.
set -euo pipefail
root=${MCP_LISTEN_TOOLS:-$HOME/.cache/mcp-listen}/trixie
[ -e "$root/.ready" ] && exit

apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends debootstrap
# shellcheck disable=SC2016 # $(REPO_URI) is apt's own placeholder.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' 'Created-By: Packages' | sed -n 1p)
mkdir -p "$root"
debootstrap --variant=minbase trixie "$root" "$mirror" >/dev/null
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/no-fsync"
chroot "$root" apt-get update -qq
touch "$root/.ready"
