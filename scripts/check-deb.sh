#!/usr/bin/env bash
# Usage, as root: [MIRROR=URL] [SUITE=NAME] scripts/check-deb.sh DEB [OTHER_DEB...]
# Checks a .deb's dependency list. It installs the package in a minimal Debian with nothing that is
# only recommended, trains there, and then adds a compiler and builds tests/outside. The other .debs
# are dependencies that Debian lacks. The mirror and suite default to this machine's.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/packages.sh
source "$top/scripts/packages.sh"

package=$(dpkg-deb --field "${1:?give a .deb}" Package)
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
make_minimal_debian "$root"
mkdir "$root/check"
cp -r "$@" "$top/tests/outside" "$root/check"

# The root has no CUDA Toolkit, so a CUDA package offers only its CPU targets there.
back_end=cpu
if [[ $package = *-cuda ]]; then back_end=absent; fi
chroot "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive \
  bash -euo pipefail -c "
    cd /check
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends ./*.deb >/dev/null
    matchstick train /usr/share/matchstick/configs/digits.json
    matchstick train /usr/share/matchstick/data/penguins.csv --target species
    apt-get install -y -qq --no-install-recommends cmake g++ make >/dev/null
    cmake -S outside -B build -DBACK_END=$back_end
    cmake --build build
    ctest --test-dir build --output-on-failure --no-tests=error"
echo "$package works in a minimal Debian."
