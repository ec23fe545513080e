"""Times training and prediction on the first 1, 2, 4 and more cores, and prints tables."""

import itertools
import multiprocessing
import os
import statistics
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import median_seconds, output_of, parser, print_header, print_row, train
from numpy.typing import NDArray
from training import PEERS, peer_time, write_config
from workloads import WORKLOADS, Workload

ALL_CORES = sorted(os.sched_getaffinity(0))
SMALL = {name: WORKLOADS[name].shortened() for name in ("tiny", "tabular", "image")}
RELU_AND_DROPOUT = ("relu", {"type": "dropout", "rate": 0.15})
DROPOUT = Workload((512, 256, 256, 256, 2), 256, "cross_entropy", 32, 6, RELU_AND_DROPOUT)
ENSEMBLE = replace(SMALL["tabular"], steps=32, members=16)
PREDICTED_ROWS = 100_000
RUNS = 3


def each_core_count(arguments: Namespace) -> Iterator[int]:
    """Confines this process, and those that it starts, to each number of cores in turn."""
    for count in arguments.cores:
        os.sched_setaffinity(0, ALL_CORES[:count])
        yield count
    os.sched_setaffinity(0, ALL_CORES)


def with_each_vector_width(measure: Callable[[], float]) -> list[float]:
    """Measures with the processor's best instructions, and then with AVX2."""
    best = measure()
    os.environ["MATCHSTICK_VECTORS"] = "avx2"
    narrow = measure()
    del os.environ["MATCHSTICK_VECTORS"]
    return [best, narrow]


def step_times(program: Path, workload: Workload, runs: int = RUNS) -> Callable[[], float]:
    """Returns a function that gives the median of some runs' microseconds a step."""

    def measure() -> float:
        with tempfile.TemporaryDirectory() as folder:
            config = write_config(workload, Path(folder))
            summaries = [train(program, config, device="cpu") for _ in range(runs)]
        return float(statistics.median(1e6 * s["train_seconds"] / s["steps"] for s in summaries))

    return measure


def cells(times: list[float], ratios: list[float]) -> list[str]:
    return [f"{time:,.0f}" for time in times] + [f"{ratio:.2f}×" for ratio in ratios]


def against_peers(arguments: Namespace) -> None:
    print_header("µs a step", "Cores", "Matchstick", "AVX2", *PEERS.values(), "Gain", "With AVX2")
    for count in each_core_count(arguments):
        # A peer sizes its thread pool when it starts, so each count needs a new process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            for name, workload in SMALL.items():
                ours = with_each_vector_width(step_times(arguments.bin / "matchstick", workload))
                peers = [process.submit(peer_time, p, workload, "cpu").result() for p in PEERS]
                print_row([name, count, *cells(ours + peers, [min(peers) / t for t in ours])])


def against_baseline(arguments: Namespace) -> None:
    if arguments.baseline is None:
        return
    print_header("µs a step", "Cores", "Matchstick", "AVX2", "Baseline", "Gain", "With AVX2")
    for count in each_core_count(arguments):
        ours = with_each_vector_width(step_times(arguments.bin / "matchstick", DROPOUT))
        before = step_times(arguments.baseline, DROPOUT, runs=1)()
        print_row(["dropout", count, *cells([*ours, before], [before / t for t in ours])])


def ensemble(arguments: Namespace) -> None:
    print_header("Cores", f"µs for a step of {ENSEMBLE.members} members")
    for count in each_core_count(arguments):
        print_row([count, f"{step_times(arguments.bin / 'matchstick', ENSEMBLE, runs=1)():,.0f}"])


def share_of_peak(arguments: Namespace) -> None:
    """Counts the products' operations as if no zero were skipped."""
    workload = SMALL["tabular"]
    weights = [a * b for a, b in itertools.pairwise(workload.widths)]
    operations = 2 * workload.batch * (3 * sum(weights) - weights[0])
    os.sched_setaffinity(0, ALL_CORES[:1])
    peaks = with_each_vector_width(lambda: float(output_of(arguments.bin / "bench_peak")))
    times = with_each_vector_width(step_times(arguments.bin / "matchstick", workload))
    os.sched_setaffinity(0, ALL_CORES)
    print_header("One core", "Peak, GFLOP/s", "tabular, GFLOP/s", "Share")
    for title, peak, time in zip(("Matchstick", "AVX2"), peaks, times, strict=True):
        rate = operations / time / 1e3
        print_row([title, f"{peak:.0f}", f"{rate:.0f}", f"{rate / peak:.0%}"])


def runtime_milliseconds(model: Path, rows: NDArray[np.float32], threads: int) -> float:
    """Returns the best time, from the rows all at once or in parts that fit the cache."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)

    def seconds_in(parts: int) -> float:
        pieces = np.array_split(rows, parts)
        return median_seconds(lambda: [session.run(None, {"numeric": each}) for each in pieces])

    return 1e3 * min(seconds_in(parts) for parts in (1, 10, 100))


def time_predictions(arguments: Namespace, name: str, folder: Path) -> None:
    program, run, exported = arguments.bin / "matchstick", folder / "run", folder / "model.onnx"
    config = write_config(SMALL[name], folder)
    scaled = "--set=data.preprocess=standard"
    output_of(program, "train", config, "--device=cpu", scaled, "--output", run)
    output_of(program, "export", run, "--output", exported)
    shape = (PREDICTED_ROWS, SMALL[name].widths[0])
    rows = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    rows.tofile(folder / "rows")
    command = (arguments.bin / "bench_prediction", run, folder / "rows")
    for count in each_core_count(arguments):
        ours = with_each_vector_width(lambda: float(output_of(*command)))
        theirs = runtime_milliseconds(exported, rows, count)
        times = [f"{time:.1f}" for time in (*ours, theirs)]
        print_row([name, count, *times, *(f"{theirs / time:.2f}×" for time in ours)])


def prediction(arguments: Namespace) -> None:
    titles = ("Cores", "Matchstick", "AVX2", "ONNX Runtime", "Gain", "With AVX2")
    print_header(f"ms for {PREDICTED_ROWS:,} rows", *titles)
    for name in ("tiny", "tabular"):
        with tempfile.TemporaryDirectory() as folder:
            time_predictions(arguments, name, Path(folder))


def main() -> None:
    tables = {
        "peers": against_peers,
        "baseline": against_baseline,
        "ensemble": ensemble,
        "peak": share_of_peak,
        "prediction": prediction,
    }
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    counts = [2**i for i in range(len(ALL_CORES).bit_length())]
    options.add_argument("--cores", nargs="+", type=int, default=counts)
    options.add_argument("--baseline", type=Path, help="an earlier `matchstick` to compare with")
    arguments = options.parse_args()
    for name in arguments.tables:
        tables[name](arguments)
        print()


if __name__ == "__main__":
    main()
