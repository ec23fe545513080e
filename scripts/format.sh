#!/usr/bin/env bash
# Formats the C++ and CUDA sources. With --check, it only reports.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ "${1:-}" = --check ]; then mode=(--dry-run --Werror); else mode=(-i); fi
git ls-files -z --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh' |
  xargs -0 clang-format-19 "${mode[@]}"
