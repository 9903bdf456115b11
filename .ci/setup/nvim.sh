# Neovim, since Debian 12's is too old for the plugin, and the linter for Lua.
[ -x "$MCP_LISTEN_TOOLS/nvim/bin/nvim" ] || micromamba create -y -q -p "$MCP_LISTEN_TOOLS/nvim" -c conda-forge nvim=0.12
apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends lua-check
