#!/usr/bin/env bash
# Builds a wheel for the CPU in build-wheel/dist, which holds the shared libraries that it needs.
# PYTHON names the interpreter that the wheel is for. Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${python_packages[@]}"
"${PYTHON:-/usr/bin/python3}" -m venv --clear build-wheel/venv
build-wheel/venv/bin/pip install --quiet --upgrade pip auditwheel==6.8.2 patchelf  # Debian 12's is too old.
rm -rf build-wheel/plain build-wheel/dist
build-wheel/venv/bin/pip wheel . --no-deps --wheel-dir build-wheel/plain \
  -C build-dir='build-wheel/{wheel_tag}' -C cmake.define.MATCHSTICK_CUDA=OFF \
  -C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_MPI=ON "$@"
PATH=$PWD/build-wheel/venv/bin:$PATH auditwheel repair --wheel-dir build-wheel/dist build-wheel/plain/*.whl
