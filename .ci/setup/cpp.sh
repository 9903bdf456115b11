# The C++ binding's tests and the game.
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends \
  libgtest-dev libsdl2-dev clang-format pkg-config
