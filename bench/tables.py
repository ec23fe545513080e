"""Compares the default settings with CatBoost's and LightGBM's, on each table of a folder.

The folder has a folder for each table, with a config.json that names its training and test files.
An error is the test rows' RMSE or log loss, and a time is that of reading, fitting and predicting.
"""

import json
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from common import output_of, parser, print_header, print_row

PEERS = ["CatBoost", "LightGBM"]


@dataclass
class Result:
    error: float
    cpu_seconds: float
    seconds: float


def timed(work: Callable[[], float]) -> Result:
    """Times work that returns an error, in this process or in a child."""

    def cpu_seconds() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    cpu_start, start = cpu_seconds(), time.perf_counter()
    error = work()
    return Result(error, cpu_seconds() - cpu_start, time.perf_counter() - start)


def mean_over_seeds(work: Callable[[int], float], seeds: int) -> Result:
    runs = [timed(partial(work, seed)) for seed in range(seeds)]
    return Result(
        statistics.mean(run.error for run in runs),
        statistics.mean(run.cpu_seconds for run in runs),
        statistics.median(run.seconds for run in runs),
    )


def read_table(data: dict[str, Any]) -> tuple[Any, Any, int]:
    """Reads the rows as a run's config.json says, with text as categories and dates as days.

    It returns the inputs and the targets of all the rows, and how many of them are for training.
    """
    import pandas as pd

    def read(source: dict[str, Any]) -> Any:
        return pd.read_csv(
            source["path"],
            sep=source["delimiter"],
            decimal=source["decimal"],
            header=0 if source["header"] else None,
            skiprows=source["skip_rows"],
            skipinitialspace=True,
        )

    train = read(data["train"])
    table = pd.concat([train, read(data["test"])], ignore_index=True)
    by_letters = {"".join(filter(str.isalnum, str(name))): name for name in table}

    def columns(key: str) -> list[Any]:
        given = data[key] if isinstance(data[key], list) else [data[key]]
        return [by_letters["".join(filter(str.isalnum, str(each)))] for each in given]

    targets = table[columns("target")]
    inputs = table.drop(columns=columns("target") + columns("ignore"))
    for name in inputs:
        if name in columns("categorical"):
            inputs[name] = inputs[name].astype(str).fillna("").astype("category")
        elif not pd.api.types.is_numeric_dtype(inputs[name]):
            dates = pd.to_datetime(inputs[name], dayfirst=data["train"].get("date_order") != "mdy")
            inputs[name] = (dates - pd.Timestamp(0)).dt.days
    inputs.columns = [f"column{i}" for i in range(inputs.shape[1])]
    return inputs, targets.replace(data["label_map"]), len(train)


def peer_error(data: dict[str, Any], peer: str, threads: int, seed: int) -> float:
    import catboost
    import lightgbm
    import numpy as np

    inputs, targets, count = read_table(data)
    is_regression = data["task"] == "regression"

    def fitted(target: Any) -> Any:
        if peer == "CatBoost":
            kind = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
            quiet = {"verbose": False, "allow_writing_files": False}
            texts = list(inputs.select_dtypes("category"))
            model = kind(random_seed=seed, thread_count=threads, cat_features=texts, **quiet)
        else:
            kind = lightgbm.LGBMRegressor if is_regression else lightgbm.LGBMClassifier
            model = kind(random_state=seed, n_jobs=threads, verbose=-1)
        return model.fit(inputs[:count], target[:count])

    if is_regression:
        errors = [fitted(y).predict(inputs[count:]) - y[count:] for y in targets.to_numpy().T]
        return float(np.sqrt(np.mean(np.square(errors))))
    classes = np.unique(targets.iloc[:, 0].astype(str), return_inverse=True)[1]
    probabilities = fitted(classes).predict_proba(inputs[count:])
    return float(-np.log(probabilities[np.arange(len(probabilities)), classes[count:]]).mean())


def compare(config: Path, arguments: Any) -> dict[str, Result]:
    """Runs Matchstick, and the peers unless their results for this table are saved."""
    data: dict[str, Any] = {}

    def our_error(seed: int) -> float:
        with tempfile.TemporaryDirectory() as run:
            # Each member takes a seed, so the runs' seeds lie apart.
            changes = [f"training.seed={100 * seed}", f"training.threads={arguments.threads}"]
            flags = [f"--set={change}" for change in changes + arguments.set]
            flags += ["--json", "--output", run, "--device", arguments.device]
            test = json.loads(output_of(arguments.bin / "matchstick", "train", config, *flags))[
                "test"
            ]
            data.update(json.loads(Path(run, "config.json").read_text())["data"])
        return float(test["rmse" if data["task"] == "regression" else "log_loss"])

    results = {"Matchstick": mean_over_seeds(our_error, arguments.seeds)}
    saved = arguments.peer_results / f"{config.parent.name}.json"
    if not saved.exists():
        import catboost  # noqa: F401 (Loading the peers is no part of their time.)
        import lightgbm  # noqa: F401

        theirs = {
            peer: mean_over_seeds(
                partial(peer_error, data, peer, arguments.threads),
                arguments.seeds,
            )
            for peer in PEERS
        }
        saved.write_text(json.dumps(theirs, default=vars))
    return results | {peer: Result(**each) for peer, each in json.loads(saved.read_text()).items()}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--device", default="cpu")
    options.add_argument("--threads", type=int, default=1, help="for each of the three")
    options.add_argument("--seeds", type=int, default=3, help="how many runs to average")
    options.add_argument("--set", action="append", default=[], help="a change to our config")
    options.add_argument("--skip", nargs="*", default=["penguins"], help="tables to leave out")
    options.add_argument(
        "--peer-results", type=Path, help="a folder that keeps the peers' results for later runs"
    )
    arguments = options.parse_args()
    scratch = tempfile.TemporaryDirectory()
    arguments.peer_results = arguments.peer_results or Path(scratch.name)
    arguments.peer_results.mkdir(exist_ok=True)

    names = ["Matchstick", *PEERS]
    print_header(
        "Table", *names, "Ours / CatBoost", *(f"{name}, CPU s" for name in names), "Ours, s"
    )
    tables = []
    for config in sorted(arguments.folder.glob("*/config.json")):
        if config.parent.name in arguments.skip:
            continue
        results = list(compare(config, arguments).values())
        tables.append(results)
        errors = [f"{r.error:,.0f}" if r.error > 1e4 else f"{r.error:#.4g}" for r in results]
        ratio = f"{results[0].error / results[1].error:.3f}"
        times = [f"{result.cpu_seconds:.2f}" for result in results]
        print_row([config.parent.name, *errors, ratio, *times, f"{results[0].seconds:.2f}"])

    ratios = [ours.error / cat.error for ours, cat, _ in tables]
    time_ratio = statistics.geometric_mean(o.cpu_seconds / c.cpu_seconds for o, c, _ in tables)
    wins = sum(ours.error < light.error for ours, _, light in tables)
    print(f"\nOur error / CatBoost's: {statistics.geometric_mean(ratios):.3f} (geometric mean)")
    print(f"The same, on the worst table: {max(ratios):.3f}")
    print(f"Tables on which we beat LightGBM: {wins} of {len(tables)}")
    print(f"Our CPU time / CatBoost's: {time_ratio:.2f} (geometric mean)")


if __name__ == "__main__":
    main()
