#!/usr/bin/env bash
# Two proxies to test through, private host names, a formatter for C, and the conformance suite's Node.
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends nginx tinyproxy-bin libnss-wrapper \
  clang-format >/dev/null
if [ ! -x "$MCP_LISTEN_TOOLS/node22/bin/node" ]; then
  micromamba create -y -q -p "$MCP_LISTEN_TOOLS/node22" -c conda-forge nodejs=22
fi
