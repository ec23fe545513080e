"""Prints test scores in each precision over several seeds on the GPU, and what `auto` picks."""

import itertools
import json
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT, parser, print_header, print_row, train

SEEDS = 5
ROWS = 20_000
WAYS: dict[str, dict[str, str]] = {
    "Layered, fp32": {"precision": "fp32"},
    "Layered, tf32": {"precision": "tf32"},
    "Layered, fp16": {"precision": "fp16", "engine": "layered"},
    "Fused, fp16": {"precision": "fp16", "engine": "fused"},
    "Fused, bf16": {"precision": "bf16", "engine": "fused"},
}


def made_up_configs(folder: Path) -> dict[str, Path]:
    """Writes problems that have no noise, so that rounding has the best chance to show."""
    x = np.random.default_rng(0).uniform(-1, 1, (2 * ROWS, 4))
    smooth = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.5 * x[:, 3]
    classes = (smooth > 0).astype(np.int64)
    swish = [{"type": "dense", "units": 64}, "swish"]
    close_fit = {
        "model": {"layers": [*swish, *swish, "dense"]},
        "optimizer": {"type": "adam", "learning_rate": 0.01},
        "training": {"epochs": 300},
    }
    problems: dict[str, tuple[Any, Any, str, dict[str, Any]]] = {
        "smooth function, no dropout": (x, smooth, "standard", close_fit),
        "smooth function, default network": (x, smooth, "standard", {}),
        "classes, unscaled inputs around 16": (x + 16, classes, "none", close_fit),
        "classes, unscaled inputs around 64": (x + 64, classes, "none", close_fit),
    }
    configs = {}
    for number, (name, (inputs, targets, preprocess, config)) in enumerate(problems.items()):
        data: dict[str, Any] = {"preprocess": preprocess}
        for part, rows in {"train": slice(ROWS), "test": slice(ROWS, None)}.items():
            data[part] = {kind: f"{number}-{part}-{kind}.npy" for kind in ("inputs", "targets")}
            np.save(folder / data[part]["inputs"], inputs[rows])
            np.save(folder / data[part]["targets"], targets[rows])
        configs[name] = folder / f"{number}.json"
        configs[name].write_text(json.dumps(config | {"data": data}))
    return configs


def main() -> None:
    program = parser(__doc__).parse_args().bin / "matchstick"
    examples = ["digits", "fashion-mnist", "diabetes"]
    print_header("Mean ± deviation", *WAYS, "`auto` takes")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        configs = {name: ROOT / "configs" / f"{name}.json" for name in examples}
        for name, config in (configs | made_up_configs(Path(folder))).items():
            automatic = pool.submit(train, program, config, device="cuda", epochs=1)
            runs = [
                pool.submit(train, program, config, device="cuda", seed=seed, **way)
                for way, seed in itertools.product(WAYS.values(), range(SEEDS))
            ]
            measure = "accuracy" if "accuracy" in automatic.result()["test"] else "rmse"
            scores = np.reshape([run.result()["test"][measure] for run in runs], (-1, SEEDS))
            cells = [f"{statistics.mean(s):.4g} ± {statistics.stdev(s):.2g}" for s in scores]
            print_row([f"{name}, {measure}", *cells, automatic.result()["precision"]])


if __name__ == "__main__":
    main()
