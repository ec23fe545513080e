"""Helpers that the benchmark scripts share."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = 5


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--bin", type=Path, default=ROOT / "build" / "bin", help="the folder of built programs"
    )
    return result


def output_of(*command: object) -> str:
    """Returns a program's standard output. Its standard error is shown only if it fails."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {result.stderr}")
    return result.stdout


def train(program: Path, config: Path, **training: object) -> Any:
    """Runs `matchstick train` with these keys of `training` changed, and returns its summary."""
    changes = [f"--set=training.{key}={value}" for key, value in training.items()]
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(
            output_of(program, "train", config, "--json", "--output", folder, *changes)
        )


def median_seconds(work: Callable[[], object]) -> float:
    """Returns the median time of `work` after one call to warm up. It must wait for its device."""
    work()
    times = []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(titles)
    print_row("---" for _ in titles)
