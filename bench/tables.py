"""Trains on each table of a folder with the defaults, and prints test scores and times.

The folder has a folder for each table, with a config.json that names its training and test files.
"""

import csv
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from common import output_of, parser, print_header, print_row

PEERS = ["scikit-learn MLP", "scikit-learn boosting"]


def read_rows(source: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Reads the names and rows of a source, in the dialect that a run's config.json records."""
    with open(source["path"], newline="", encoding=source["encoding"]) as file:
        lines = list(csv.reader(file, delimiter=source["delimiter"]))[source["skip_rows"] :]
    rows = [[cell.strip() for cell in line] for line in lines if line]
    return (rows[0], rows[1:]) if source["header"] else ([], rows)


def peer_run(data: dict[str, Any], peer: str, seed: int) -> tuple[float, float]:
    """Returns a peer's test score, and the seconds that it takes to read, fit and predict."""
    import numpy as np
    from sklearn import compose, ensemble, impute, multioutput, neural_network
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler

    start = time.perf_counter()
    names, train = read_rows(data["train"])
    cells = np.array(train + read_rows(data["test"])[1], dtype=object)

    def positions(key: str) -> list[int]:
        columns = data[key] if isinstance(data[key], list) else [data[key]]
        return [names.index(each) if isinstance(each, str) else each for each in columns]

    targets, texts = positions("target"), positions("categorical")
    numbers = sorted(set(range(cells.shape[1])) - {*targets, *texts, *positions("ignore")})
    values = cells[:, numbers]
    cells[:, numbers] = np.where(np.isin(values, data["train"]["missing"]), "nan", values)
    cells[:, numbers] = cells[:, numbers].astype(float)
    scale = make_pipeline(impute.SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = compose.make_column_transformer((scale, numbers), (one_hot, texts))
    count = len(train)
    x = encoder.fit(cells[:count]).transform(cells)

    mlp = {"hidden_layer_sizes": (256, 256), "early_stopping": True, "random_state": seed}
    if data["task"] == "regression":
        y = cells[:, targets].astype(float)
        model = (
            compose.TransformedTargetRegressor(
                neural_network.MLPRegressor(**mlp), transformer=StandardScaler()
            )
            if peer == PEERS[0]
            else multioutput.MultiOutputRegressor(
                ensemble.HistGradientBoostingRegressor(random_state=seed)
            )
        )
        fitted = model.fit(x[:count], y[:count].squeeze() if peer == PEERS[0] else y[:count])
        score = np.sqrt(np.mean((fitted.predict(x[count:]).ravel() - y[count:].ravel()) ** 2))
    else:
        labels = [data["label_map"].get(label, label) for label in cells[:, targets[0]]]
        y = LabelEncoder().fit_transform(labels)
        model = (
            neural_network.MLPClassifier(**mlp)
            if peer == PEERS[0]
            else ensemble.HistGradientBoostingClassifier(random_state=seed)
        )
        score = model.fit(x[:count], y[:count]).score(x[count:], y[count:])
    return float(score), time.perf_counter() - start


def cell_of(runs: list[tuple[float, float]]) -> str:
    """Formats the mean score and the median time."""
    scores, seconds = zip(*runs, strict=True)
    return f"{statistics.mean(scores):.4f} in {statistics.median(seconds):.2f} s"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--device", default="auto")
    options.add_argument("--seeds", type=int, default=3, help="how many runs to average")
    options.add_argument("--ensemble", type=int, default=1)
    options.add_argument("--no-peers", action="store_true", help="leave out scikit-learn")
    arguments = options.parse_args()
    peers = [] if arguments.no_peers else PEERS
    seeds = range(arguments.seeds)

    print_header("Table", "Score", "Engine", "Matchstick, whole command", "Each seed", *peers)
    for config in sorted(arguments.folder.glob("*/config.json")):
        runs = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as run:
                flags = ["--json", "--output", run, "--device", arguments.device]
                flags += ["--set", f"training.seed={seed * arguments.ensemble}"]
                flags += ["--set", f"training.ensemble={arguments.ensemble}"]
                start = time.perf_counter()
                text = output_of(arguments.bin / "matchstick", "train", config, *flags)
                seconds = time.perf_counter() - start
                data = json.loads(Path(run, "config.json").read_text())["data"]
            summary = json.loads(text)
            name = "rmse" if data["task"] == "regression" else "accuracy"
            runs.append((summary["test"][name], seconds))
        engine = f"{summary['engine']}, {summary['precision']}"
        each = " ".join(f"{score:.4f}" for score, _ in runs)
        theirs = [cell_of([peer_run(data, peer, seed) for seed in seeds]) for peer in peers]
        print_row([config.parent.name, name, engine, cell_of(runs), each, *theirs])


if __name__ == "__main__":
    main()
