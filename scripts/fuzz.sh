#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [SECONDS [READER...]]
# Builds the targets in tests/fuzz and runs each, for ten minutes by default. It stops at a finding,
# and leaves that input in build-fuzz/. A run goes on from the inputs that earlier runs kept.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

seconds=${1:-600}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(cell config idx npy safetensors table)

install_missing "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}" python3
cmake --preset fuzz
cmake --build build-fuzz --target "${readers[@]/#/fuzz_}"
python3 tests/fuzz/seeds.py build-fuzz/corpus
for reader in "${readers[@]}"; do
  "build-fuzz/bin/fuzz_$reader" "build-fuzz/corpus/$reader" -max_total_time="$seconds" -timeout=10 \
    -max_len=8192 -print_funcs=0 -print_final_stats=1 -artifact_prefix="build-fuzz/$reader-"
done
