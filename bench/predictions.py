"""Trains on each table of a folder, and measures its intervals or its calibration on the test rows.

The folder has a folder for each table, with a config.json that names its training and test files.
"""

import csv
import io
import json
import statistics
import tempfile
import time
from pathlib import Path

from common import output_of, parser, print_header, print_row

LEVEL = 0.9


def interval_cells(program: Path, run: Path, test: Path, target: object) -> list[str]:
    """Gives the coverage, and the median width over that of the best interval of one width."""
    text = output_of(program, "predict", run, test, "--interval", LEVEL, "--keep", target)
    # A kept cell is as the table spelt it, and may have a quote that keeps it from being a formula.
    rows = [
        [float(cell.lstrip("'").replace(",", ".")) for cell in line]
        for line in list(csv.reader(io.StringIO(text)))[1:]
    ]
    covered = statistics.mean(low <= actual <= high for actual, _, low, high in rows)
    errors = sorted(abs(actual - predicted) for actual, predicted, _, _ in rows)
    width = statistics.median(high - low for _, _, low, high in rows)
    return [f"{covered:.1%}", f"{width / (2 * errors[int(LEVEL * len(errors))]):.2f}"]


def measure(program: Path, config: Path, run: Path, changes: list[str]) -> list[object]:
    train = [program, "train", config, "--json", "--output", run, *changes]
    summary = json.loads(output_of(*train))
    data = json.loads((run / "config.json").read_text())["data"]
    start = time.perf_counter()
    output_of(program, "explain", run, data["train"]["path"], "--rows")
    seconds = f"{time.perf_counter() - start:.1f}"
    cells = [""] * 5
    if "log_loss" in summary["test"]:
        plain = json.loads(output_of(*train, "--resume", "--set=model.calibrate=false"))
        losses = [f"{each['test']['log_loss']:.4f}" for each in (plain, summary)]
        cells[2:] = [str(summary.get("temperature", 1)), *losses]
    elif "per_target" not in summary["test"]:
        target = data["target"][0] if isinstance(data["target"], list) else data["target"]
        cells[:2] = interval_cells(program, run, data["test"]["path"], target)
    return [summary["test"]["rows"], *cells, seconds]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("tables", nargs="*", help="the tables to use, in place of them all")
    options.add_argument("--set", action="append", default=[], help="changes a config key")
    arguments = options.parse_args()
    changes = [f"--set={change}" for change in arguments.set]
    print_header(
        *("Table", "Test rows", f"Coverage at {LEVEL}", "Median width / one width", "Temperature"),
        *("Log loss before", "Log loss after", "Seconds to explain the training rows"),
    )
    for config in sorted(arguments.folder.glob("*/config.json")):
        name = config.parent.name
        if arguments.tables and name not in arguments.tables:
            continue
        with tempfile.TemporaryDirectory() as run:
            print_row([name, *measure(arguments.bin / "matchstick", config, Path(run), changes)])


if __name__ == "__main__":
    main()
