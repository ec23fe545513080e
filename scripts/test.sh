#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs every test. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}"
/usr/bin/python3 -m venv build/onnx  # The tests of export run ONNX Runtime from here.
build/onnx/bin/pip install --quiet --no-compile -r tests/export/requirements.txt
configure_build --preset tests
cmake --build --preset tests
ctest --preset tests "$@"
