#!/usr/bin/env bash
# Runs the linters and mypy. It needs build/ as scripts/test.sh leaves it.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${lint_packages[@]}"
/usr/bin/python3 -m venv build/lint
build/lint/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0

scripts/check-structure.sh
scripts/format.sh --check
shellcheck -x scripts/*.sh .ci/run
build/lint/bin/ruff check
build/lint/bin/ruff format --check
build/lint/bin/mypy
# clang-tidy 22 skips the system's headers, which halves its time. It needs the files one by one.
cmake --preset tests -DCMAKE_UNITY_BUILD=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
# clang-tidy can't parse CUDA 13, so .cu files have only nvcc's warnings.
run-clang-tidy-22 -quiet -p build -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option \
  -extra-arg=-Wno-unknown-pragmas '\.cpp$' >build/clang-tidy.log 2>&1 ||
  { grep -A3 -E 'error: |warning: ' build/clang-tidy.log; exit 1; }
echo "The linters found nothing."
