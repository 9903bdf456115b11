#!/usr/bin/env bash
# What mk/platforms.mk needs: MinGW, Wine, QEMU, a Rust with other systems' standard libraries, and a real glibc 2.17.
set -euo pipefail
tools=${MCP_LISTEN_TOOLS:-$HOME/.cache/mcp-listen}
install=(apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends)

"${install[@]}" gcc-mingw-w64-x86-64-win32 nasm pkg-config qemu-user libc6-arm64-cross >/dev/null
scripts/in-chroot "${install[@]}" wine wine64 >/dev/null

[ -x "$tools/rust-cross/bin/cargo" ] ||
  micromamba create -y -q -p "$tools/rust-cross" -c conda-forge rust=1.96.0 rust-src rust-std-aarch64-apple-darwin
[ -d "$tools/glibc-2.17/conda-meta" ] ||
  micromamba create -y -q -p "$tools/glibc-2.17" -c conda-forge sysroot_linux-64=2.17
