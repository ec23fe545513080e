"""Times a training step of `matchstick train`, PyTorch and JAX, and prints a table."""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import parser, print_header, print_row, train
from workloads import ENSEMBLES, OTHERS, WORKLOADS, Workload

PEERS = {"torch": "PyTorch", "jax": "JAX"}
# The peers are compared with the first of each device's columns. On a GPU, that has the defaults.
COLUMNS = {
    "cuda": {"Matchstick": {}, "Layered engine": {"engine": "layered"}},
    "cpu": {"Matchstick": {"precision": "fp32"}},
}


def write_config(workload: Workload, folder: Path) -> Path:
    """Writes the workload's data, and gives a config that trains on it."""
    random = np.random.default_rng(0)
    first, last = workload.widths[0], workload.widths[-1]
    inputs = random.standard_normal((workload.rows, first), dtype=np.float32)
    targets = inputs @ random.standard_normal((first, last), dtype=np.float32) / first**0.5
    classes = workload.loss == "cross_entropy"
    np.save(folder / "inputs.npy", inputs)
    np.save(folder / "targets.npy", targets.argmax(axis=1) if classes else targets)
    layers: list[object] = []
    for width in workload.widths[1:-1]:
        layers += [{"type": "dense", "units": width}, *workload.hidden]
    data = {"inputs": "inputs.npy", "targets": "targets.npy"}
    config = {
        "data": {"train": data, "validation": 0, "preprocess": "none"},
        "model": {"layers": [*layers, "dense"]},
        "loss": workload.loss,
        "optimizer": "adam",
        "schedule": "constant",
        "training": {
            "batch_size": workload.batch,
            "epochs": workload.epochs,
            "ensemble": workload.members,
        },
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


def our_times(program: Path, workload: Workload, device: str) -> dict[str, float]:
    """Returns each column's microseconds a step, averaged over all of the epochs."""
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(workload, Path(folder))
        columns = list(COLUMNS[device].items())
        for title, training in columns if workload.members == 1 else columns[:1]:
            summary = train(program, config, device=device, **training)
            measure = "accuracy" if workload.loss == "cross_entropy" else "r2"
            if (score := summary["train"][measure]) <= summary["train"]["baseline"][measure]:
                print(f"{workload} learnt nothing: its {measure} is {score}", file=sys.stderr)
            times[title] = 1e6 * summary["train_seconds"] / summary["steps"]
    return times


def peer_time(peer: str, workload: Workload, device: str) -> float:
    """Returns the microseconds a step in the peer's faster precision."""
    measure = importlib.import_module(f"peer_{peer}").epoch_seconds
    precisions = ["bf16", "tf32"] if device == "cuda" else ["fp32"]
    if workload.batch > 256:  # Only on a small batch can tf32 win, by saving the conversions.
        precisions = precisions[:1]
    return float(1e6 * min(measure(workload, device, each) for each in precisions) / workload.steps)


def main() -> None:
    workloads = WORKLOADS | OTHERS | ENSEMBLES
    options = parser(__doc__)
    options.add_argument("--device", choices=COLUMNS, default="cuda")
    options.add_argument("--workloads", nargs="+", choices=workloads, default=list(workloads))
    options.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options.add_argument(
        "--save", type=Path, help="a JSON file for the times, which chart.py draws"
    )
    arguments = options.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    device = arguments.device

    titles = [*COLUMNS[device], *(PEERS[peer] for peer in arguments.peers)]
    print_header("µs a step", *titles, "Fastest peer / Matchstick")
    results = {}
    for name in arguments.workloads:
        workload = workloads[name] if device == "cuda" else workloads[name].shortened()
        ours = our_times(arguments.bin / "matchstick", workload, device)
        peers = [
            peer
            for peer in arguments.peers
            if name in WORKLOADS or (name in ENSEMBLES and peer == "jax")
        ]
        theirs = {PEERS[peer]: peer_time(peer, workload, device) for peer in peers}
        times = results[name] = {title: round(time, 2) for title, time in (ours | theirs).items()}
        ratio = f"{min(theirs.values()) / ours['Matchstick']:.2f}×" if theirs else ""
        cells = [f"{times[title]:,.1f}" if title in times else "" for title in titles]
        print_row([name, *cells, ratio])
    if arguments.save:
        arguments.save.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
