#!/usr/bin/env bash
# Usage: check-example.sh DOTNET SERVER
# Builds the README's example in a copy of this folder outside the checkout, and runs it.
set -euo pipefail
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/." "$copy"
cd "$copy"

sed -n '/^```csharp$/,/^```$/{/^```/!p}' README.md | diff - Example/Program.cs
timeout 600 "$1" run --project Example -- "$2" | grep -Fx '[x] ship'
