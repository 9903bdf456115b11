#!/usr/bin/env bash
# The .NET SDK, in a version that carries the netstandard2.1 reference pack.
if [ ! -x "$MCP_LISTEN_TOOLS/dotnet/lib/dotnet/dotnet" ]; then
  micromamba create -y -q -p "$MCP_LISTEN_TOOLS/dotnet" -c conda-forge dotnet-sdk=8
fi
# Mono, from which Unity's runtime comes. Only mono-devel has its netstandard.dll.
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends mono-devel
