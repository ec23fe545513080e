#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs every test. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}"
# The tests of export and of the Python package run from this environment.
/usr/bin/python3 -m venv build/onnx
build/onnx/bin/pip install --quiet --no-compile -r tests/export/requirements.txt \
  -r tests/python/requirements.txt
configure_build --preset tests -DMATCHSTICK_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/onnx/bin/python"
cmake --build --preset tests
ctest --preset tests "$@"
