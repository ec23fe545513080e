import json
import os
from pathlib import Path

from matchstick import _native
from matchstick._classifier import Classifier
from matchstick._model import FittedModel
from matchstick._regressor import Regressor


def load(path: str | os.PathLike[str]) -> Classifier | Regressor:
    """Opens a model file or a run folder, whether Python, the command or C++ wrote it.

    A model file holds labels as text. They come back as numbers or booleans if all are spelt as
    such. A finished run's folder also gives `config_`, `summary_`, `history_` and the report.
    """
    native = _native.Model.load(path)
    estimator = Regressor() if native.task() == _native.Task.regression else Classifier()
    inputs = len(native.input_names())
    model = FittedModel(native, type(estimator).__name__, inputs, list(range(inputs)))
    estimator._take_model(model, model.input_names if model.has_names else None)
    estimator._take_targets(None)
    names = ("config.json", "summary.json", "history.jsonl", "report.html")
    files = [Path(path, name) for name in names]
    if all(file.is_file() for file in files):
        config, *run = (file.read_text(encoding="utf-8") for file in files)
        estimator.config_ = json.loads(config)
        estimator._take_run(*run)
    return estimator
