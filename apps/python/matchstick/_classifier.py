import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning

from matchstick import _frames, _gpu
from matchstick._estimator import Columns, Spec
from matchstick._frames import Array
from matchstick._incremental import IncrementalEstimator
from matchstick._native import Task


def _typed(labels: list[str]) -> Array:
    """Labels as booleans or whole numbers if all are spelt as such, and otherwise as text."""
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in labels])
    for kind in (np.int64, np.uint64, np.float64):
        try:
            if all(str(kind(label)) == label for label in labels):
                return np.array([kind(label) for label in labels])
        except (ValueError, OverflowError):
            continue
    return np.array(labels, dtype=object)


class Classifier(ClassifierMixin, IncrementalEstimator):  # type: ignore[misc]
    """Predicts a class, or several labels if y has several columns of 0 and 1.

    It takes the settings of `Regressor`, and these two.

    Parameters
    ----------
    class_weight : "balanced", or a dict from labels to weights (`data.class_weights`)
    threshold : the probability above which the positive class or a label is chosen, or "f1" to
        choose it on the validation rows (`model.threshold`). The positive class is
        `output_names_[1]`: yes, true or the greater number, and otherwise the last of `classes_`.

    Attributes
    ----------
    classes_ : the labels, sorted, and in the type that y had

    It also has the attributes of `Regressor`.
    """

    classes_: Array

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
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: float | str | None = None,
        device: str | None = None,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            layers=layers,
            loss=loss,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            patience=patience,
            metric=metric,
            ensemble=ensemble,
            validation=validation,
            categorical=categorical,
            ignore=ignore,
            device=device,
            threads=threads,
            random_state=random_state,
            verbose=verbose,
            config=config,
        )
        self.class_weight = class_weight
        self.threshold = threshold

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _changes(self) -> dict[str, Any]:
        weights = self.class_weight
        if isinstance(weights, Mapping):
            weights = {str(label): weight for label, weight in weights.items()}
        return super()._changes() | {
            "data.class_weights": weights,
            "model.threshold": self.threshold,
        }

    def _task(self, y: Any, targets: int) -> str:
        if targets > 1:
            return "multilabel"
        if not _gpu.is_on_gpu(y):
            values = np.asarray(y)
            if values.ndim == 2 and not _frames.has_names(y):
                message = "A column-vector y was passed when a 1d array was expected."
                warnings.warn(message, DataConversionWarning, stacklevel=3)
            if values.dtype.kind == "f" and (values > np.floor(values)).any():
                raise ValueError("Unknown label type: y is continuous; use Regressor for amounts")
        return "classification"

    def _take_targets(self, labels: Any) -> None:
        model = self._model
        if model.task == Task.multilabel:
            self.classes_ = np.arange(len(model.output_names))
            self._labels = self._off_and_on(labels)
            self._order = None
            return
        rows = (
            [-1] if labels is None else model.native.rows_with_classes(_frames.labels_frame(labels))
        )
        # These are in the model's order, and scikit-learn wants the classes sorted.
        self._labels = _typed(model.output_names) if -1 in rows else _frames.take(labels, rows)
        try:
            order = np.argsort(self._labels)
        except TypeError:
            order = np.argsort(self._labels.astype(str))
        self.classes_ = self._labels[order]
        self._order = None if (order == np.arange(len(order))).all() else order.tolist()

    def _off_and_on(self, labels: Any) -> Array:
        """How y spells a label that a row lacks, and one that it has."""
        if labels is not None and not _gpu.is_on_gpu(labels):
            cells = np.asarray(labels).ravel()
            if cells.dtype.kind in "fiub":
                return np.array([0, 1], cells.dtype)
            rows = self._model.native.rows_with_classes(_frames.labels_frame(cells))
            if -1 not in rows:
                return cells[rows]
        return np.array([0, 1])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class, or each of whose labels, is right."""
        if self._fitted().task != Task.multilabel:
            return float(super().score(X, y, sample_weight))
        is_right = (self.predict(X) == np.asarray(y)).all(axis=1)
        return float(np.average(is_right, weights=sample_weight))

    def _in_order(self, values: Array, axis: int) -> Array:
        return values if self._order is None else values.take(self._order, axis)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Takes a step for each `batch_size` rows, in their order. See `Regressor.partial_fit`.

        In the first call, `classes` must list every label, unless y has them all. On a GPU the
        labels must be 0, 1, 2 and so on.
        """
        if self.__sklearn_is_fitted__():
            classes = self.classes_
        if _gpu.is_on_gpu(X) and np.ndim(y) == 1:
            classes = _gpu.to_host(classes) if _gpu.is_on_gpu(classes) else classes
            if classes is None or not np.array_equal(classes, np.arange(len(classes))):
                raise ValueError("classes: must be 0, 1, 2 and so on, for batches on a GPU")
        return self._partial_fit(X, y, sample_weight, classes)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_` for each row.

        A table's columns are found by name. A tensor on a GPU gives a tensor there.
        """
        probabilities = self._fitted().values(X)
        return probabilities if self._order is None else probabilities[:, self._order]

    def predict(self, X: Any) -> Any:
        """Each row's class. With several labels, it gives a matrix, spelt as y was."""
        model = self._fitted()
        if type(X) is not np.ndarray and _gpu.is_on_gpu(X):
            return self._predict_on_gpu(X)
        if model.task == Task.multilabel:
            return self._labels[model.rows_of(X).choices().reshape(-1, len(self.classes_))]
        if (rows := model.numbers_in(X)) is not None:
            return self._labels[model.native.classify(rows)]
        return self._labels[model.rows_of(X).choices()]

    def _predict_on_gpu(self, X: Any) -> Any:
        if self._labels.dtype.kind not in "fiub":
            raise ValueError("a GPU tensor can't hold these labels; use predict_proba")
        probabilities = self._model.values(X)
        # A probability can be NaN but a class can't, so this waits to find out.
        if (probabilities != probabilities).any():
            raise ValueError("X has a row that the model can't take, such as one with infinity")
        threshold = self._model.native.threshold()
        if threshold is None:
            choices = probabilities.argmax(1)
        else:
            is_binary = self._model.task == Task.classification
            choices = (probabilities[:, 1] if is_binary else probabilities) > threshold
        return _gpu.beside(X, self._labels)[_gpu.as_type(choices, "int64")]
