"""Small tables and settings for the tests, and ways to run the command and read its models."""

import json
import subprocess
from pathlib import Path

import numpy as np

TOP = Path(__file__).parents[2]
PENGUINS = TOP / "data" / "penguins.csv"
TINY = {
    "layers": [{"type": "dense", "units": 16}, "relu", "dense"],
    "epochs": 20,
    "batch_size": 32,
    "learning_rate": 0.02,
    "ensemble": 1,
    "device": "cpu",
    "threads": 1,
}


def blobs(rows=120, classes=3, seed=0):
    """Four columns, of which the first tells the class."""
    y = np.arange(rows) % classes
    X = np.random.default_rng(seed).normal(size=(rows, 4))
    X[:, 0] += 6 * y
    return X, y


def line(rows=200, seed=0):
    """Three columns, of which the second matters most and the third not at all."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, 50 + X[:, 0] + 5 * X[:, 1] + 0.3 * random.normal(size=rows)


def command(*arguments):
    done = subprocess.run(["matchstick", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(model_file):
    """A model file's metadata, and the bytes of all its tensors."""
    data = Path(model_file).read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end])["__metadata__"], data[end:]
