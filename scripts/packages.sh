# shellcheck shell=bash
# The other scripts source this file. It lists the Debian and Ubuntu packages that each of them
# needs, and has the functions that prepare a build.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build libhwy-dev librandom123-dev nlohmann-json3-dev libfmt-dev
  libcli11-dev libutf8proc-dev zlib1g-dev libonnx-dev libprotobuf-dev protobuf-compiler)
test_packages=(libgtest-dev libgmock-dev libonnx-testdata dataset-fashion-mnist bsdutils
  python3-venv python3-dev libopenmpi-dev openmpi-bin)
python_packages=(python3-venv python3-dev)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
arm_packages=(g++-aarch64-linux-gnu qemu-user libgtest-dev libhwy-dev librandom123-dev libfmt-dev)
packaging_packages=(dpkg-dev file)
lint_packages=(git ccache clang-format-19 clang-tidy-22 shellcheck python3-venv)

# Runs apt-get as root, and waits for as long as another program holds one of apt's locks.
# (The option DPkg::Lock::Timeout would wait for only one of them, and never during an update.)
apt_get() {
  local as_root=() errors said=
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  until errors=$("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive \
    apt-get -qq "$@" 2>&1 >/dev/null); do
    if [[ $errors != *"Could not get lock"* ]]; then
      echo "$errors" >&2
      return 1
    fi
    [ "$errors" = "$said" ] || echo "Waiting for apt: $(grep 'Could not get lock' <<<"$errors")" >&2
    said=$errors
    sleep 1
  done
}

# Installs those of the named packages that are missing, and says which.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. If the build fails, install your system's form of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  # An unrelated source that is broken fails the update, but needn't stop the install.
  apt_get update || true
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# Configures build/ with the given arguments. A cache that was made in another folder, by another
# generator or with another compiler can make that fail, so the second try starts without it.
configure_build() {
  local had_cache=false
  [ ! -e build/CMakeCache.txt ] || had_cache=true
  cmake "$@" && return
  $had_cache || return
  echo "Configuring again, without the settings that build/CMakeCache.txt had kept." >&2
  rm -rf build/CMakeCache.txt build/CMakeFiles
  cmake "$@"
}

# Installs a minimal Debian in a folder. Other arguments go to debootstrap. SUITE and MIRROR default
# to this machine's.
make_minimal_debian() {
  local suite mirror
  install_missing debootstrap
  # shellcheck disable=SC1091
  suite=${SUITE:-$(source /etc/os-release && echo "$VERSION_CODENAME")}
  # shellcheck disable=SC2016
  mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" |
    sed -n 1p)}
  : "${mirror:?apt knows no Debian mirror for $suite; run apt-get update, or set MIRROR}"
  chmod 755 "$1"
  debootstrap --variant=minbase "${@:2}" "$suite" "$1" "$mirror" >/dev/null
}
