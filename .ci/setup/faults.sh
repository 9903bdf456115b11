#!/usr/bin/env bash
# `ip`, for the network namespaces of the pulled cable. nginx comes with remote.sh.
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends iproute2 >/dev/null
