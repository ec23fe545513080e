#!/usr/bin/env bash
# Installs what is missing, builds build/bin/matchstick, and trains the digits example.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}"
configure_build --preset default
cmake --build --preset default --target matchstick
build/bin/matchstick train configs/digits.json --overwrite
