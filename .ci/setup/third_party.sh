#!/usr/bin/env bash
# A JDK and Maven, for the servers on the Java SDK and on Spring AI.
if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
  apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends default-jdk-headless maven >/dev/null
fi
