#!/usr/bin/env bash
# Usage, as root: [MIRROR=URL] [SUITE=NAME] scripts/check-wheel.sh WHEEL
# Installs a wheel in a minimal Debian that has only Python. There it trains and exports with the
# package, and predicts with the command. The mirror and suite default to this machine's.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
# shellcheck source=scripts/packages.sh
source "$top/scripts/packages.sh"

wheel=${1:?give a wheel}
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
make_minimal_debian "$root" --include=python3-venv
/usr/bin/python3 -m venv "$root/downloader"
"$root/downloader/bin/pip" download --quiet --dest "$root/check" "$wheel" pandas
cp "$top/data/penguins.csv" "$root/check"
cat >"$root/check/train.py" <<'END'
import pandas, matchstick
frame = pandas.read_csv("penguins.csv")
model = matchstick.Classifier().fit(frame.drop(columns="species"), frame["species"])
assert model.score(frame, frame["species"]) > 0.95
model.save("model.safetensors")
model.export("model.onnx")
END

# The loader finds the command's libraries through /proc.
unshare --root="$root" --mount-proc env -i PATH=/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin bash -euo pipefail -c "
  cd /check
  if ldconfig -p | grep -E 'libfmt|libutf8proc|libprotobuf'; then exit 1; fi
  python3 -m venv /venv
  pip install --quiet --no-index --no-compile ./*.whl
  python train.py
  matchstick evaluate model.safetensors penguins.csv
  ls /venv/lib/python3*/site-packages/matchstick-*.dist-info/licenses/notices/{libfmt,libprotobuf,libutf8proc}-dev"
echo "The wheel works in a minimal Debian."
