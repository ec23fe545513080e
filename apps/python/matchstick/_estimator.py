"""What the classifier and the regressor share."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from matchstick import _frames, _native, _training
from matchstick._frames import Array, Samples
from matchstick._model import FittedModel, errors_in_python_terms, in_python_terms, warn_of
from matchstick._report import Report

Spec = str | Mapping[str, Any]
Columns = Sequence[str | int]

# Each keyword argument is short for a key of the config.
_KEYS = {
    "layers": "model.layers",
    "loss": "loss",
    "epochs": "training.epochs",
    "batch_size": "training.batch_size",
    "learning_rate": "optimizer.learning_rate",
    "patience": "training.patience",
    "metric": "training.metric",
    "ensemble": "training.ensemble",
    "validation": "data.validation",
    "categorical": "data.categorical",
    "ignore": "data.ignore",
    "device": "training.device",
    "threads": "training.threads",
}
_ARGUMENTS = {key: name for name, key in _KEYS.items()} | {
    "training.seed": "random_state",
    "data.class_weights": "class_weight",
    "model.threshold": "threshold",
    "data.weight": "sample_weight",
    "data.group": "groups",
}


def arguments_for(changes: Mapping[str, Any]) -> dict[str, str]:
    """The argument behind each key of the config that an argument has set."""
    return {key: name for key, name in _ARGUMENTS.items() if changes.get(key) is not None}


@dataclass(frozen=True)
class Explanation:
    """`base + shares.sum(axis=-1)` is `predictions`, which are probabilities for a classifier."""

    columns: list[str]
    """The columns that the model uses, which the last axis of `shares` stands for."""
    base: Array
    """The prediction for the average training row."""
    predictions: Array
    shares: Array


class Estimator(BaseEstimator):  # type: ignore[misc]
    """The base of `Classifier` and `Regressor`, which document the settings."""

    n_features_in_: int
    feature_names_in_: Array
    feature_importances_: Array
    output_names_: list[str]
    config_: dict[str, Any]
    notes_: list[str]
    summary_: dict[str, Any]
    history_: list[dict[str, Any]]
    leaderboard_: list[dict[str, Any]]
    _model: FittedModel

    def __init__(
        self,
        *,
        layers: Sequence[Spec] | None = None,
        loss: Spec | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        patience: int | None = None,
        metric: str | None = None,
        ensemble: int | None = None,
        validation: float | None = None,
        categorical: Columns | None = None,
        ignore: Columns | None = None,
        device: str | None = None,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.layers = layers
        self.loss = loss
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.patience = patience
        self.metric = metric
        self.ensemble = ensemble
        self.validation = validation
        self.categorical = categorical
        self.ignore = ignore
        self.device = device
        self.threads = threads
        self.random_state = random_state
        self.verbose = verbose
        self.config = config

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fitted(self) -> FittedModel:
        if "_model" not in self.__dict__:
            check_is_fitted(self)
        return self._model

    def _task(self, y: Any, targets: int) -> str:
        """Names the task for so many columns of targets, or raises if y can't be for this class."""
        raise NotImplementedError

    def _take_targets(self, labels: Any) -> None:
        """Sets the attributes that describe the targets, once there is a model."""

    def _changes(self) -> dict[str, Any]:
        """The keys of the config that the keyword arguments set."""
        changes = {key: getattr(self, name) for name, key in _KEYS.items()}
        seed = self.random_state
        if seed is not None and not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return changes | {"training.seed": seed}

    def _samples(self, frame: _native.Frame, y: Any, weights: Any, groups: Any = None) -> Samples:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return _frames.samples_of(frame, y, weights, groups)

    def _check_indices(self, samples: Samples) -> None:
        """The library would count the targets among the columns, and can't know that pandas also
        uses numbers as names."""
        names = samples.frame.names()[: samples.inputs]
        for argument in ("categorical", "ignore"):
            columns = getattr(self, argument)
            for index in columns if isinstance(columns, Iterable) else [columns]:
                if not isinstance(index, int | np.integer) or isinstance(index, bool) or index < 0:
                    continue
                if str(index) in names and names.index(str(index)) != index:
                    raise ValueError(
                        f"{argument}: {index} could be an index, or the name of another column; "
                        f'give the name as text, such as "{index}"'
                    )
                if index >= len(names):
                    known = f"the columns of X run from 0 to {len(names) - 1}"
                    raise ValueError(f"{argument}: is {index}, but {known}")

    def _forget(self) -> None:
        """Removes all that earlier training has set."""
        for name in list(self.__dict__):
            if name in ("_model", "_report") or (name.endswith("_") and not name.startswith("_")):
                delattr(self, name)

    def _take_model(self, model: FittedModel, names: list[str] | None) -> None:
        self._model = model
        self.n_features_in_ = model.width
        self.output_names_ = model.output_names
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _take_trainer(
        self, trainer: _native.Trainer, width: int, frame: _native.Frame | None
    ) -> None:
        native = trainer.model()
        _, _, positions = native.layout()
        model = FittedModel(native, type(self).__name__, width, positions)
        self._forget()
        self._take_model(model, frame.names()[:width] if frame and frame.has_names else None)
        self.config_ = json.loads(trainer.config())
        self.notes_ = trainer.notes()

    def _take_run(self, summary: str, history: str, report: str) -> None:
        self.summary_ = json.loads(summary)
        self.history_ = [json.loads(line) for line in history.splitlines()]
        self._report = Report(report)

    def _tell(self, notes: list[str]) -> None:
        if self.verbose:
            print(*map(in_python_terms, notes), sep="\n", file=sys.stderr)
        warn_of(notes)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        eval_set: Any = None,
        existing_run: Literal["refuse", "overwrite", "resume"] = "refuse",
    ) -> Self:
        """Trains a new model, or runs the sweep if `config` has one.

        Parameters
        ----------
        X : a pandas, Polars or Arrow table, or a matrix
        y : the targets, as one column or several
        sample_weight : a weight from 0 up for each row
        groups : a value for each row. Rows that share it stay on one side of every split and fold.
        eval_set : `(X, y)` or `(X, y, sample_weight)`, to validate on in place of a share of X
        existing_run : what to do if `config` has an `output` folder that already holds a run
        """
        if existing_run not in _native.ExistingRun.__members__:
            raise ValueError('existing_run: must be "refuse", "overwrite" or "resume"')
        samples = self._samples(_frames.frame_of(X), y, sample_weight, groups)
        self._check_indices(samples)
        changes = self._changes() | _training.column_keys(samples)
        changes["data.task"] = self._task(y, len(samples.targets))
        validation = (
            None if eval_set is None else _frames.validation_frame(eval_set, samples, sample_weight)
        )
        with errors_in_python_terms(arguments_for(changes)):
            config = _training.make_config(self.config, changes)
            trainer = _native.Trainer.for_frames(config, samples.frame, validation, [])
            self._tell(trainer.notes())
            summary, rows = _training.run(trainer, _native.ExistingRun[existing_run], self.verbose)

        self._take_trainer(trainer, samples.inputs, samples.frame)
        self._take_targets(y)
        self._take_run(summary, trainer.history(), trainer.report())
        importances = np.zeros(samples.inputs)
        importances[self._model.positions] = trainer.quick_importances(self._model.native)
        self.feature_importances_ = importances / (importances.sum() or 1)
        if rows:
            self.leaderboard_ = [
                dict(zip(rows[0], map(_training.parsed_cell, row), strict=True)) for row in rows[1:]
            ]
        for number, member in enumerate(self.summary_.get("members", [])):
            if "failure" in member:
                warn_of([f"warning: member {number} is left out, since its {member['failure']}"])
        return self

    def _in_order(self, values: Array, axis: int) -> Array:
        """Arranges values that have an axis for the model's outputs as predictions are arranged."""
        raise NotImplementedError

    def explain(self, X: Any) -> Explanation:
        """Divides each row's prediction among the columns, by estimating their Shapley values."""
        model = self._fitted()
        base, predictions, shares = model.rows_of(X).explain()
        shape = (-1, len(base), len(model.input_names))
        return Explanation(
            model.input_names,
            self._in_order(base, 0),
            self._in_order(predictions.reshape(shape[:2]), 1),
            self._in_order(shares.reshape(shape), 1),
        )

    def importances(self, X: Any) -> dict[str, float]:
        """Each column's mean absolute share in the predictions of X, or of a sample of its rows."""
        model = self._fitted()
        return dict(zip(model.input_names, model.rows_of(X).importances(), strict=True))

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the model as one safetensors file, which the command and C++ open too."""
        self._fitted().native.save(file)

    def export(self, file: str | os.PathLike[str]) -> list[str]:
        """Writes the model as ONNX (.onnx) or as a C++ header (.hpp), with its preprocessing.

        Returns lines that list the export's inputs and outputs.
        """
        with errors_in_python_terms({"--output": "file"}):
            return self._fitted().native.export(file)

    def report(self) -> Report:
        """The report of the run that `fit` made. A notebook shows it inline."""
        self._fitted()
        if "_report" not in self.__dict__:
            raise ValueError("report: only fit makes one, and only a run folder keeps it")
        return self._report
