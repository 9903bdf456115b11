#!/usr/bin/env bash
# The sanitizers' Rust comes from platforms.sh. The symbolizer puts files and lines into their reports.
set -euo pipefail

command -v llvm-symbolizer >/dev/null ||
  apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends llvm >/dev/null
