"""Fits a photograph on the GPU with the settings of tiny-cuda-nn's example."""

import json
import math
import tempfile
from pathlib import Path

import numpy as np
from common import parser, train
from PIL import Image

HIDDEN = [{"type": "dense", "units": 64}, "relu"]
CONFIG = {
    "data": {
        "train": {"inputs": "places.npy", "targets": "colours.npy"},
        "validation": 0,
        "preprocess": "none",
    },
    "model": {"layers": ["hash_grid", *HIDDEN, *HIDDEN, "dense"]},
    "loss": "relative_mse",
    "optimizer": {"type": "adam", "learning_rate": 0.01, "beta2": 0.99, "epsilon": 1e-15},
    "schedule": "constant",
    "training": {"batch_size": 2**18, "epochs": 20, "device": "cuda"},
}


def fit_photograph(program: Path, picture: Path, **training: object) -> dict[str, float]:
    """Returns the steps, the microseconds a step, and the PSNR in decibels over all the pixels."""
    colours = np.asarray(Image.open(picture).convert("RGB"), dtype=np.float32) / 255
    rows, columns = np.indices(colours.shape[:2], dtype=np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "places.npy", np.dstack([columns, rows]).reshape(-1, 2))
        np.save(folder / "colours.npy", colours.reshape(-1, 3))
        (folder / "config.json").write_text(json.dumps(CONFIG))
        summary = train(program, folder / "config.json", **training)
    return {
        "steps": summary["steps"],
        "microseconds": 1e6 * summary["train_seconds"] / summary["steps"],
        "psnr": -20 * math.log10(summary["train"]["rmse"]),
    }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("picture", type=Path)
    arguments = options.parse_args()
    print(json.dumps(fit_photograph(arguments.bin / "matchstick", arguments.picture)))


if __name__ == "__main__":
    main()
