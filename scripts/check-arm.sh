#!/usr/bin/env bash
# Usage: scripts/check-arm.sh [GoogleTest's flags]
# Compiles the CPU's kernels and their test for 64-bit Arm, and runs the test under an emulator. This
# checks the results of the NEON code, and says nothing of its speed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
install_missing "${arm_packages[@]}"

build="build-arm"
gtest=/usr/src/googletest/googletest
mkdir -p "$build/include"
# These libraries are used as headers alone, so the host's copies serve.
for library in fmt hwy Random123; do ln -sfn "/usr/include/$library" "$build/include/$library"; done

# Compiles the files that follow the first two arguments as one, and names the object by the first.
compile() {
  printf '#include "%s"\n' "${@:3}" |
    aarch64-linux-gnu-g++ -std=c++20 "$2" -fopenmp-simd -fno-math-errno -fno-trapping-math \
      -DFMT_HEADER_ONLY -I. -Ikernels/include -I"$gtest" -isystem "$gtest/include" \
      -isystem "$build/include" -x c++ -c - -o "$build/$1.o"
}

compile vectors -O2 kernels/src/cpu/fused/targets.cpp
compile cpu -O0 kernels/src/cpu/*.cpp
compile runtime -O0 kernels/src/runtime/*.cpp
compile ops -O0 kernels/src/ops/{copy,layer_ops,loss,product,random,reductions,store,update}.cpp
compile test -O0 tests/kernels/vector_kernels_test.cpp "$gtest"/src/gtest{-all,_main}.cc
aarch64-linux-gnu-g++ "$build"/*.o -o "$build/vector_kernels_test"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/vector_kernels_test" "$@"
