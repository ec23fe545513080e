#!/usr/bin/env bash
# Runs the linters and mypy, the quickest first. It works in build-lint/, and needs no build.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"
scripts/check-structure.sh
scripts/format.sh --check
shellcheck -x scripts/*.sh .ci/run

/usr/bin/python3 -m venv build-lint/venv
build-lint/venv/bin/pip install --quiet --no-compile ruff==0.17.8 mypy==2.5.0 \
  -c tests/python/requirements.txt nanobind numpy
build-lint/venv/bin/ruff check
build-lint/venv/bin/ruff format --check
build-lint/venv/bin/mypy --no-site-packages
build-lint/venv/bin/mypy apps/python/matchstick

# clang-tidy 22 skips the system's headers, which halves its time. It can't parse CUDA 13, so .cu
# files have only nvcc's warnings. A .cxx file is one that includes a folder's sources.
cmake --preset tests -B build-lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DMATCHSTICK_PYTHON=ON \
  -DPython_EXECUTABLE="$PWD/build-lint/venv/bin/python" >/dev/null
ninja -C build-lint -t targets all | grep -oE '^[^/][^:]*\.pb\.h' | # protoc writes these headers.
  xargs ninja -C build-lint >/dev/null
run-clang-tidy-22 -quiet -p build-lint -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option \
  -extra-arg=-Wno-unknown-pragmas '^(?!.*/site-packages/).*\.(cpp|cxx)$' >build-lint/clang-tidy.log 2>&1 ||
  { grep -A3 -E 'error: |warning: ' build-lint/clang-tidy.log; exit 1; }
echo "The linters found nothing."
