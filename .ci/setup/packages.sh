#!/usr/bin/env bash
# What mk/packages.mk needs: the linter of GitHub's workflows.
set -euo pipefail
tools=${MCP_LISTEN_TOOLS:-$HOME/.cache/mcp-listen}

[ -x "$tools/actionlint/bin/actionlint" ] || micromamba create -y -q -p "$tools/actionlint" -c conda-forge actionlint
