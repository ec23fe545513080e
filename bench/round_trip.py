"""Runs the PyTorch examples of docs/export.md, and compares the two sides' probabilities."""

import contextlib
import io
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT, output_of, parser

TOLERANCE = 1e-5


def compare(title: str, run: str, probabilities: Any) -> None:
    text = output_of("matchstick", "predict", run, "data/digits/test.csv")
    ours = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)[:, 1:]
    difference = np.abs(ours - probabilities.detach().numpy()).max()
    print(f"{title}: the probabilities differ by at most {difference:.1e}")
    if not difference <= TOLERANCE:
        raise SystemExit(f"that is more than {TOLERANCE}")


def main() -> None:
    os.environ["PATH"] = f"{parser(__doc__).parse_args().bin.resolve()}:{os.environ['PATH']}"
    section = (ROOT / "docs" / "export.md").read_text().split("\n## PyTorch\n")[1]
    train, load, save, tune = re.findall(r"```(?:sh|python)\n(.*?)```", section, re.DOTALL)
    names: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in ("configs", "data"):
            Path(name).symlink_to(ROOT / name)
        subprocess.run(train, shell=True, check=True)
        exec(load, names)
        compare("to PyTorch", "runs/plain", names["probabilities"])

        exec(save, names)
        subprocess.run(tune, shell=True, check=True)
        # A learning rate too small to move a weight shows which weights were loaded.
        frozen = " --overwrite --set optimizer.learning_rate=1e-30 --set training.epochs=1"
        subprocess.run(tune.rstrip() + frozen, shell=True, check=True)
        theirs = names["network"](names["table"][:, :64]).softmax(dim=1)
        compare("from PyTorch", "runs/tuned", theirs)


if __name__ == "__main__":
    main()
