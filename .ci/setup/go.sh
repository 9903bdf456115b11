# The Go binding finds the library through pkg-config.
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends pkg-config
