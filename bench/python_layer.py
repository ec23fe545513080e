"""Times what the Python package adds to a fit, and the prediction of one NumPy row.

Run it with an interpreter that has the package and pandas, on a table and its target's name. For a
table with no header, give the target's index.
"""

import argparse
import resource
import statistics
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from common import output_of, print_header, print_row

import matchstick
from matchstick import _native, _training

TINY = [{"type": "dense", "units": 64}, "relu"] * 2 + ["dense"]


def cpu_seconds(work: Callable[[], object]) -> float:
    """The time of all threads and children, which other programs' load changes least."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    return now() - start


def fit_seconds(X: Any, y: Any) -> tuple[float, float]:
    """The whole of a default fit, and its part outside the making and fitting of the `Trainer`."""
    inside: list[float] = []

    def timing(owner: object, name: str) -> Any:
        call = getattr(owner, name)

        def timed(*arguments: Any) -> Any:
            results = []
            inside.append(cpu_seconds(lambda: results.append(call(*arguments))))
            return results[0]

        return mock.patch.object(owner, name, timed)

    with timing(_native.Trainer, "for_frames"), timing(_training, "run"):
        whole = cpu_seconds(lambda: matchstick.Classifier(device="cpu", threads=1).fit(X, y))
    return whole, whole - sum(inside)


def command_seconds(table: Path, target: str) -> float:
    settings = ["--target", target, "--device", "cpu", "--set", "training.threads=1"]
    with tempfile.TemporaryDirectory() as folder:
        return cpu_seconds(
            lambda: output_of("matchstick", "train", table, "--output", folder, *settings)
        )


def microseconds(call: Callable[[Any], object], row: Any) -> str:
    bursts = timeit.repeat(lambda: call(row), number=50, repeat=501)
    return f"{statistics.median(bursts) / 50 * 1e6:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("target", help="a column of classes")
    parser.add_argument("--repeats", type=int, default=3, help="the fits to take the best of")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", matchstick.DataWarning)

    is_index = arguments.target.isdigit()
    X = pd.read_csv(arguments.table, header=None if is_index else 0)
    y = X.pop(int(arguments.target) if is_index else arguments.target)
    whole, outside = min(fit_seconds(X, y) for _ in range(arguments.repeats))
    command = min(
        command_seconds(arguments.table, arguments.target) for _ in range(arguments.repeats)
    )
    print_header("The command, CPU s", "`fit`, CPU s", "Outside the `Trainer`")
    print_row([f"{command:.2f}", f"{whole:.2f}", f"{outside:.3f} s, {outside / whole:.1%}"])

    inputs = np.random.default_rng(0).normal(size=(1_000, 16))
    print()
    print_header("One row of 16 numbers, µs", "`predict_proba`", "`predict`")
    for name, rows, settings in [
        ("16-64-64-4", inputs, {"layers": TINY, "ensemble": 1}),
        ("The defaults for an array", inputs, {}),
        ("The defaults for a data frame", pd.DataFrame(inputs), {}),
    ]:
        model = matchstick.Classifier(epochs=2, device="cpu").set_params(**settings)
        model.fit(rows, inputs[:, :4].argmax(axis=1))
        times = [microseconds(call, inputs[:1]) for call in (model.predict_proba, model.predict)]
        print_row([name, *times])


if __name__ == "__main__":
    main()
