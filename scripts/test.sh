#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs every test. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}"
cmake --preset tests
cmake --build --preset tests
ctest --preset tests "$@"
