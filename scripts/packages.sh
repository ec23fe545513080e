# shellcheck shell=bash
# Sourced by the other scripts: the Debian and Ubuntu packages that each job needs.

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build libopenblas-dev librandom123-dev nlohmann-json3-dev libfmt-dev
  libcli11-dev libcsv-dev libutf8proc-dev zlib1g-dev libonnx-dev libprotobuf-dev protobuf-compiler)
test_packages=(libgtest-dev libgmock-dev libonnx-testdata dataset-fashion-mnist bsdutils python3-venv
  libopenmpi-dev openmpi-bin)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
packaging_packages=(dpkg-dev file)
lint_packages=(git ccache clang-format-19 clang-tidy-22 shellcheck python3-venv)

# Installs those of the named packages that are missing, and says which.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. If the build fails, install your system's form of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  # An unrelated source that is broken fails the update, but needn't stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
