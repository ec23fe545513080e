"""Times training and prediction on the first 1, 2, 4 and more cores, and prints tables."""

import importlib
import itertools
import math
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
from training import PEERS, write_config
from workloads import WORKLOADS, Workload

ALL_CORES = sorted(os.sched_getaffinity(0))
SMALL = {name: WORKLOADS[name].shortened() for name in ("tiny", "tabular", "image")}
RELU_AND_DROPOUT = ("relu", {"type": "dropout", "rate": 0.15})
DROPOUT = Workload((512, 256, 256, 256, 2), 256, "cross_entropy", 32, 6, RELU_AND_DROPOUT)
ENSEMBLE = replace(SMALL["tabular"], steps=32, members=16)
PREDICTED_ROWS = 100_000
RUNS = 3
WAYS = ("bf16", "fp32", "AVX2")
GAINS = tuple(f"Gain, {way}" for way in WAYS)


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


def step_times(program: Path, config: Path, precision: str, runs: int) -> Callable[[], float]:
    """Returns a function that gives the median of some runs' microseconds a step."""

    def measure() -> float:
        summaries = [train(program, config, device="cpu", precision=precision) for _ in range(runs)]
        if summaries[0]["precision"] != precision:
            return math.nan  # The processor has no fast bf16.
        return float(statistics.median(1e6 * s["train_seconds"] / s["steps"] for s in summaries))

    return measure


def our_times(arguments: Namespace, workload: Workload, runs: int = RUNS) -> list[float]:
    """Returns the microseconds a step in each of the `WAYS`."""
    program = arguments.bin / "matchstick"
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(workload, Path(folder))
        rounded = step_times(program, config, "bf16", runs)()
        return [rounded, *with_each_vector_width(step_times(program, config, "fp32", runs))]


def peer_time(peer: str, workload: Workload, precision: str) -> float:
    """Takes shorter epochs than Matchstick does, since a peer's warm-up is not timed."""
    short = workload.shortened()
    seconds = importlib.import_module(f"peer_{peer}").epoch_seconds(short, "cpu", precision)
    return float(1e6 * seconds / short.steps)


def cells(times: list[float], ratios: list[float]) -> list[str]:
    return [f"{time:,.0f}" for time in times] + [f"{ratio:.2f}×" for ratio in ratios]


def against_peers(arguments: Namespace) -> None:
    """Compares fp32 with the faster peer in fp32, and bf16 with the fastest in either precision."""
    peers = [(peer, precision) for precision in ("fp32", "bf16") for peer in PEERS]
    titles = (f"{PEERS[peer]}, {precision}" for peer, precision in peers)
    print_header("µs a step", "Cores", *WAYS, *titles, *GAINS)
    for count in each_core_count(arguments):
        times = {name: our_times(arguments, SMALL[name]) for name in arguments.workloads}
        # A peer sizes its thread pool when it starts, so each count needs a new process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            for name, ours in times.items():
                theirs = [process.submit(peer_time, p, SMALL[name], t).result() for p, t in peers]
                in_fp32 = min(theirs[: len(PEERS)])
                gains = [min(theirs) / ours[0], *(in_fp32 / time for time in ours[1:])]
                print_row([name, count, *cells(ours + theirs, gains)])


def against_baseline(arguments: Namespace) -> None:
    if arguments.baseline is None:
        return
    print_header("µs a step", "Cores", *WAYS, "Baseline", *GAINS)
    for count in each_core_count(arguments):
        ours = our_times(arguments, DROPOUT)
        with tempfile.TemporaryDirectory() as folder:
            config = write_config(DROPOUT, Path(folder))
            before = step_times(arguments.baseline, config, "fp32", runs=1)()
        print_row(["dropout", count, *cells([*ours, before], [before / t for t in ours])])


def ensemble(arguments: Namespace) -> None:
    print_header(f"µs for a step of {ENSEMBLE.members} members", "Cores", *WAYS)
    for count in each_core_count(arguments):
        print_row(["tabular", count, *cells(our_times(arguments, ENSEMBLE, runs=1), [])])


def share_of_peak(arguments: Namespace) -> None:
    """Counts the products' operations as if no zero were skipped."""
    workload = SMALL["tabular"]
    weights = [a * b for a, b in itertools.pairwise(workload.widths)]
    operations = 2 * workload.batch * (3 * sum(weights) - weights[0])
    os.sched_setaffinity(0, ALL_CORES[:1])
    peaks = with_each_vector_width(lambda: float(output_of(arguments.bin / "bench_peak")))
    times = our_times(arguments, workload)[1:]
    os.sched_setaffinity(0, ALL_CORES)
    print_header("One core", "Peak, GFLOP/s", "tabular, GFLOP/s", "Share")
    for title, peak, time in zip(WAYS[1:], peaks, times, strict=True):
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
    options.add_argument("--workloads", nargs="+", choices=SMALL, default=list(SMALL))
    counts = [2**i for i in range(len(ALL_CORES).bit_length())]
    options.add_argument("--cores", nargs="+", type=int, default=counts)
    options.add_argument("--baseline", type=Path, help="an earlier `matchstick` to compare with")
    arguments = options.parse_args()
    for name in arguments.tables:
        tables[name](arguments)
        print()


if __name__ == "__main__":
    main()
