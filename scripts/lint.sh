#!/usr/bin/env bash
# Runs the linters and mypy, the quickest first. It works in build-lint/, and needs no build.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_missing "${build_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"
scripts/check-structure.sh
scripts/format.sh --check
shellcheck -x scripts/*.sh .ci/run

/usr/bin/python3 -m venv build-lint/venv
build-lint/venv/bin/pip install --quiet --no-compile ruff==0.17.8 mypy==2.5.0 \
  -c tests/python/requirements.txt nanobind numpy
build-lint/venv/bin/ruff check
build-lint/venv/bin/ruff format --check
build-lint/venv/bin/mypy --no-site-packages
build-lint/venv/bin/mypy apps/python/matchstick

# clang-tidy 22 skips the system's headers, which halves its time. It can't parse CUDA 13, so .cu
# files have only nvcc's warnings. A .cxx file is one that includes a folder's sources.
cmake --preset tests -B build-lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DMATCHSTICK_PYTHON=ON \
  -DPython_EXECUTABLE="$PWD/build-lint/venv/bin/python" >/dev/null
ninja -C build-lint -t targets all | grep -oE '^[^/][^:]*\.pb\.h' | # protoc writes these headers.
  xargs ninja -C build-lint >/dev/null

# Parsing GoogleTest takes longer than checking a test file, so the files are joined into a few
# units. Each file gets a namespace of its own, since they may share private names.
joined=build-lint/tests/joined
rm -rf $joined
mkdir -p $joined
cp .clang-tidy build-lint/tests/
cp tests/.clang-tidy $joined/
number=0
for file in tests/*/*_test.cpp; do
  number=$((number + 1))
  sed -E "1i // $file
    s/^namespace matchstick(::[a-z]+)* \{/namespace matchstick\1::file_$number {/" "$file" >>$joined/part_$((number % 4)).cpp
done
/usr/bin/python3 - "$PWD/$joined" <<'EOF'
import json, pathlib, sys
database = pathlib.Path("build-lint/compile_commands.json")
entries = json.loads(database.read_text())
model = next(each for each in entries if each["file"].endswith("_test.cpp"))
parts = [json.loads(json.dumps(model).replace(model["file"], str(part)))
         for part in pathlib.Path(sys.argv[1]).glob("*.cpp")]
database.write_text(json.dumps(parts + [e for e in entries if not e["file"].endswith("_test.cpp")]))
EOF
run-clang-tidy-22 -quiet -p build-lint -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option \
  -extra-arg=-Wno-unknown-pragmas '^(?!.*/site-packages/).*\.(cpp|cxx)$' >build-lint/clang-tidy.log 2>&1 ||
  { grep -A3 -E 'error: |warning: ' build-lint/clang-tidy.log; exit 1; }
echo "The linters found nothing."
