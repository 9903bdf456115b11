#!/usr/bin/env bash
# Usage: outside_checkout.sh PREFIX SERVER
# Builds the README's example in another folder against the library installed in PREFIX, and runs it.
set -euo pipefail
prefix=$1 server=$2
binding=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MAKEFLAGS # CMake runs a make of its own.

sed -n '/^```cpp$/,/^```$/{/^```/d;p}' "$binding/README.md" | diff - "$binding/example/follow.cpp"
cp "$binding"/example/* .
cmake -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror" >/dev/null
cmake --build build >/dev/null

exec 3< <(exec timeout 120 build/follow board://sprint "$server")
follower=$!
read -r line <&3
kill "$follower"
[ "$line" = "[ ] design" ]
echo "the C++ example follows the board"
