"""Measures the table reader's speed and memory, predict's memory, and Fashion-MNIST's loading."""

import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import ROOT, SAMPLES, output_of, parser, print_header, print_row

COLUMNS = 20
CELLS: dict[str, Callable[[], str]] = {
    "decimals": lambda: f"{random.gauss(0, 100):.5f}",
    "small integers": lambda: str(random.randrange(256)),
}


def write_table(file: Path, cell: Callable[[], str], thousands: int) -> None:
    rows = "".join(",".join(cell() for _ in range(COLUMNS)) + "\n" for _ in range(1000))
    with file.open("w") as out:
        out.write(",".join(f"x{i}" for i in range(COLUMNS)) + "\n")
        out.writelines(rows for _ in range(thousands))


def reading(program: Path, file: Path) -> tuple[float, float]:
    """Returns the median time of reading a file, and the highest peak of memory in bytes."""
    runs = [output_of(program, file).split() for _ in range(SAMPLES)]
    return statistics.median(float(run[0]) for run in runs), max(float(run[1]) for run in runs)


def whole_command(*command: object) -> tuple[float, float]:
    """Returns a command's time in seconds, and its peak memory in bytes."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    programs = parser(__doc__).parse_args().bin
    reader, matchstick = programs / "bench_reading", programs / "matchstick"
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        table, run = Path(folder, "table.csv"), Path(folder, "run")
        print_header("Cells", "Rows", "File, MB", "Seconds", "MB/s", "Peak memory / float32 table")
        for name, cell in CELLS.items():
            for thousands in (200, 2000):
                write_table(table, cell, thousands)
                seconds, peak = reading(reader, table)
                size, rows = table.stat().st_size / 1e6, 1000 * thousands
                speed = [f"{size:.0f}", f"{seconds:.2f}", f"{size / seconds:.0f}"]
                print_row([name, f"{rows:,}", *speed, f"{peak / (4 * rows * COLUMNS):.2f}"])

        print()
        print_header("Rows predicted on the CPU", "Seconds", "Peak memory, MB")
        write_table(table, CELLS["decimals"], 1)
        quick = ["--set", "training.epochs=1", "--device", "cpu", "--output", run]
        output_of(matchstick, "train", table, "--target", "x0", *quick)
        for thousands in (200, 2000):
            write_table(table, CELLS["decimals"], thousands)
            seconds, peak = whole_command(matchstick, "predict", run, table, "--device", "cpu")
            print_row([f"{1000 * thousands:,}", f"{seconds:.1f}", f"{peak / 1e6:.0f}"])

    seconds, _ = reading(reader, ROOT / "configs" / "fashion-mnist.json")
    print(f"\nFashion-MNIST is unpacked and encoded in {seconds:.2f} s.")


if __name__ == "__main__":
    main()
