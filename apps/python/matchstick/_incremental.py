"""`partial_fit`, which steps a trainer that the fitted model keeps."""

import json
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any, Self

from matchstick import _frames, _gpu, _native, _training
from matchstick._estimator import Estimator, arguments_for
from matchstick._model import DataWarning, Stepping, caller_level, errors_in_python_terms, warn_of


class IncrementalEstimator(Estimator):
    def _stepping(self) -> Stepping | None:
        return self._model.stepping if self.__sklearn_is_fitted__() else None

    def set_params(self, **params: Any) -> Self:
        """Changes settings. The next `partial_fit` then starts a new optimizer with them."""
        super().set_params(**params)
        if params and self._stepping() is not None:
            self._model.stop_stepping()
        return self

    def _step_config(self, changes: dict[str, Any], folder: str) -> _native.Config:
        """The config of a trainer that goes on from the model so far, saved in `folder`."""
        config = {k: v for k, v in (self.config or {}).items() if k not in ("sweep", "output")}
        # Nobody knows how many steps will come, so by default the rate stays the same.
        config.setdefault("schedule", {"type": "constant"})
        changes = self._changes() | changes | {"data.validation": 0}
        unset = dict.fromkeys(["patience", "metric", "ensemble"])
        changes |= {f"training.{key}": None for key in unset}
        if isinstance(training := config.get("training"), dict):
            config["training"] = training | unset
        if not self.__sklearn_is_fitted__():
            changes["training.ensemble"] = 1
        else:
            changes["model.new_outputs"] = False
            # Without validation rows no threshold can be chosen, so the model keeps its own.
            given = changes.get("model.threshold") or (config.get("model") or {}).get("threshold")
            if given == "f1":
                changes["model.threshold"] = self._model.native.threshold()
            changes["model.weights"] = Path(folder, "model.safetensors")
            self.save(changes["model.weights"])
        return _training.make_config(config, changes)

    def _start(self, stepping: Stepping, width: int, frame: Any, labels: Any) -> Stepping:
        if self.__sklearn_is_fitted__():
            self._check_goes_on(stepping)
        else:
            self._take_trainer(stepping.trainer, width, frame)
            self._take_targets(labels)
        self._model.stepping = stepping
        return stepping

    def _check_goes_on(self, stepping: Stepping) -> None:
        """Fine-tuning may change a model's outputs and columns, but `partial_fit` must not."""
        trainer = stepping.trainer
        if json.loads(trainer.config())["model"].get("new_outputs"):
            raise ValueError(
                "y: its labels, its columns or the loss don't suit the model so far; "
                "fit trains a new one"
            )
        has_names, _, positions = trainer.model().layout()
        if stepping.names_after_inputs and not has_names and positions != self._model.positions:
            raise ValueError(
                "partial_fit: the model's file doesn't say which columns of its array were "
                "ignored; keep such a model with pickle"
            )
        for note in trainer.notes():
            if members := re.match(r"starting from 1 of the (\d+) members", note):
                warnings.warn(
                    f"partial_fit on a GPU trains one network, so the model keeps only the first "
                    f"of its {members[1]} members; fit with ensemble=1 to lose none",
                    stacklevel=caller_level(),
                )

    def _batch(self, X: Any, y: Any, weights: Any) -> _frames.Samples:
        if not self.__sklearn_is_fitted__():
            samples = self._samples(_frames.frame_of(X), y, weights)
            self._check_indices(samples)
            return samples
        model = self._model
        samples = self._samples(
            model.frame_of(X), _frames.in_order_of(self.output_names_, y), weights
        )
        _frames.pad(samples.frame, model.table_width)
        return samples

    def _partial_fit(self, X: Any, y: Any, weights: Any, classes: Any) -> Self:
        if _gpu.is_on_gpu(X):
            return self._partial_fit_on_gpu(X, y, weights, classes)
        samples = self._batch(X, y, weights)
        if (stepping := self._stepping()) is None:
            changes = _training.column_keys(samples)
            changes["data.task"] = self._task(y, len(samples.targets))
            labels = (
                []
                if classes is None
                else _native.labels_in(_frames.labels_frame(classes, "classes"))
            )
            arguments = arguments_for(self._changes() | changes)
            with tempfile.TemporaryDirectory() as folder, errors_in_python_terms(arguments):
                config = self._step_config(changes, folder)
                trainer = _native.Trainer.for_frames(config, samples.frame, None, labels)
            _warn_of_unused_columns(trainer.notes())
            stepping = Stepping(trainer, samples.names_after_inputs(), weights is not None)
            self._start(stepping, samples.inputs, samples.frame, y if classes is None else classes)
        if not stepping.names_after_inputs:
            raise ValueError("X: partial_fit began with tensors on a GPU, so it takes only those")
        if (weights is not None) != stepping.has_weights:
            raise ValueError("sample_weight: every call of partial_fit must have it, or none")
        samples.rename_after_inputs(stepping.names_after_inputs)
        with self._model.changing_weights():
            notes = stepping.trainer.step_through(samples.frame)
        warn_of(notes)
        return self

    def _partial_fit_on_gpu(self, X: Any, y: Any, weights: Any, classes: Any) -> Self:
        if weights is not None:
            raise ValueError("sample_weight: is for batches on the CPU")
        if X.ndim != 2 or len(X) != len(y):
            raise ValueError("X must be a matrix, with a row for each row of y")
        y = _gpu.beside(X, y)
        if (stepping := self._stepping()) is None:
            columns = y.shape[1] if y.ndim == 2 else 1
            device = f"cuda:{_gpu.index_of(X)}"
            changes = {"data.task": self._task(y, columns), "training.device": device}
            with tempfile.TemporaryDirectory() as folder:
                config = self._step_config(changes, folder)
                outputs = columns if classes is None else len(classes)
                trainer = _native.Trainer.for_steps(config, X.shape[1], outputs)
            stepping = self._start(Stepping(trainer), X.shape[1], None, classes)
        has_classes = self._model.task == _native.Task.classification
        y = _gpu.as_type(y, "int32" if has_classes else "float32")
        with self._model.changing_weights():
            for first in range(0, len(X), stepping.batch_size):
                rows = slice(first, first + stepping.batch_size)
                batch = _gpu.capsule_of(X[rows]), _gpu.capsule_of(y[rows])
                stepping.trainer.step(*batch, _gpu.stream_of(X))
        return self

    def recent_loss(self) -> float:
        """The mean loss of the rows that `partial_fit` has trained on since the last call."""
        if (stepping := self._stepping()) is None:
            raise ValueError("recent_loss: partial_fit has taken no steps")
        with stepping.lock:
            loss = stepping.trainer.recent_loss()
            stepping.warn_of_skipped_batches()
        return loss


def _warn_of_unused_columns(notes: list[str]) -> None:
    for note in notes:
        if note.startswith("left out") or "and so ignored" in note:
            message = f"the first batch of partial_fit decides how every column is used; {note}"
            warnings.warn(message, DataWarning, stacklevel=caller_level())
