#!/usr/bin/env bash
# Usage: check-example.sh DOTNET PACKAGE SERVER
# Outside the checkout and with no cargo in PATH, restores the package as the README says, and runs its example.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
# The file in the folder above clears the user's own sources, so that the restore cannot go online.
cp "$here/nuget.config" "$project"
mkdir "$project/example"
cd "$project/example"

shown() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$here/README.md"; }
shown csharp | diff - "$here/Example/Program.cs"
shown xml >nuget.config
mkdir packages
cp "$2" packages
cp "$here"/Example/{Example.csproj,Program.cs} .
# A cache of its own, so that an earlier package of the same version is not taken for this one.
NUGET_PACKAGES=$project/.cache PATH=/usr/bin:/bin timeout 600 "$1" run -- "$3" | grep -Fx '[x] ship'
