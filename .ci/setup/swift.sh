#!/usr/bin/env bash
# Installs Swift 6 into the Debian 13 tree that chroot.sh makes: Debian 12 has only Swift 5.
scripts/in-chroot apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends \
  swiftlang swiftlang-dev libc6-dev libstdc++-14-dev git
