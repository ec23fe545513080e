#!/usr/bin/env bash
# Usage: scripts/check-install.sh [BUILD_FOLDER]
# Installs and packs a finished build, trains with the installed command outside the checkout, and
# builds tests/outside with find_package and, from the last commit, with FetchContent.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${packaging_packages[@]}" git
top=$PWD
build=$(realpath "${1:-build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The build type None adds no flags, so any that the project is compiled with have leaked in.
configure() {
  CXXFLAGS='' cmake -S "$top/tests/outside" -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=None \
    --log-level=WARNING "${@:2}"
}
build_and_test() {
  configure "$@"
  cmake --build "$1"
  ctest --test-dir "$1" --output-on-failure --no-tests=error
}

# The tarball holds what an install does, and works wherever it is unpacked.
cmake --install "$build" --prefix installed --strip >/dev/null
cpack --config "$build/CPackConfig.cmake" -B packages
mkdir unpacked
tar -xf packages/*.tar.gz -C unpacked --strip-components=1
diff -r installed unpacked
rm -r installed
unpacked/bin/matchstick train unpacked/share/matchstick/configs/digits.json
unpacked/bin/matchstick evaluate runs/digits unpacked/share/matchstick/data/digits/test.csv

back_end=cpu
if [[ $(dpkg-deb --field packages/*.deb Package) = *-cuda ]]; then back_end=cuda; fi
build_and_test found -DCMAKE_PREFIX_PATH="$work/unpacked" -DBACK_END=$back_end
fetch=(-DREPOSITORY="file://$top" -DCOMMIT="$(git -C "$top" rev-parse HEAD)")
if [ $back_end = cuda ]; then
  build_and_test no-toolkit -DCMAKE_PREFIX_PATH="$work/unpacked" -DBACK_END=absent \
    -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
  configure fetched-cuda "${fetch[@]}" -DBACK_END=cuda # Building it would take minutes.
fi
# Fetching compiles the libraries again, so QUICK=1 only configures that project.
if [ "${QUICK:-}" = 1 ]; then
  configure fetched "${fetch[@]}" -DBACK_END=cpu -DMATCHSTICK_CUDA=OFF
else
  build_and_test fetched "${fetch[@]}" -DBACK_END=cpu -DMATCHSTICK_CUDA=OFF
fi
cmake --install fetched --prefix parent
if [ -e parent ]; then
  echo "The parent project installed Matchstick's files." >&2
  exit 1
fi
echo "The install, the packages and the outside project work."
