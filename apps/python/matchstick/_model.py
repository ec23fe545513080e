"""A trained model, with what it takes to run it on each kind of data."""

import json
import re
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from matchstick import _frames, _gpu, _native
from matchstick._frames import Array

# Besides the library's warnings, these notes say that rows, columns or classes are not as given.
_WORTH_A_WARNING = re.compile(
    r"^warning: |: dropped \d+ rows? without a target|^labels that count|^left out: "
)
_PYTHON_TERMS = {
    "pass --overwrite or --resume": 'pass existing_run="overwrite" or "resume"',
    "with --overwrite": 'with existing_run="overwrite"',
    "pass --overwrite": 'pass existing_run="overwrite"',
    "name the column in data.group (--group)": "pass the column to fit as groups",
    ", or set data.header to true": "",
    "; see data.header": "",
}


class DataWarning(UserWarning):
    """The data can be used, but something in it may not be what you meant."""


def caller_level() -> int:
    """The `stacklevel` that makes a warning point at the line that called the package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


def in_python_terms(message: str) -> str:
    """Names Python's arguments where the library names the command's options."""
    for theirs, ours in _PYTHON_TERMS.items():
        message = message.replace(theirs, ours)
    return message


@contextmanager
def errors_in_python_terms(arguments: Mapping[str, str]) -> Iterator[None]:
    """An error that starts with a key of `arguments` names that key's argument instead."""
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError:
            message = in_python_terms(str(error))
            key = re.split(r"[:\[]", message, maxsplit=1)[0]
            error.args = (arguments.get(key, key) + message.removeprefix(key),)
        raise


def warn_of(notes: list[str]) -> None:
    for note in filter(_WORTH_A_WARNING.search, notes):
        message = in_python_terms(note.removeprefix("warning: "))
        warnings.warn(message, DataWarning, stacklevel=caller_level())


@dataclass
class Stepping:
    """The trainer that `partial_fit` steps, and what its first batch was like."""

    trainer: _native.Trainer
    names_after_inputs: list[str] = field(default_factory=list)  # A batch on a GPU has none.
    has_weights: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)  # for one thread at a time

    @cached_property
    def batch_size(self) -> int:
        return int(json.loads(self.trainer.config())["training"]["batch_size"])

    def warn_of_skipped_batches(self) -> None:
        warn_of([note for note in self.trainer.notes() if "step left out" in note])


class FittedModel:
    """It pickles as its model file. While `partial_fit` goes on, it also holds the trainer."""

    def __init__(self, model: _native.Model, owner: str, width: int, positions: list[int]) -> None:
        """`owner` names the estimator in messages. An array must have `width` columns, with the
        model's inputs at `positions`."""
        self._on_cpu: _native.Model | None = model
        self._on_gpus: dict[int, _native.Model] = {}
        self.stepping: Stepping | None = None
        self.owner = owner
        self.task = model.task()
        # Probabilities have only a float32's digits, but a large target needs more.
        self._value_type = np.float64 if self.task == _native.Task.regression else np.float32
        self.input_names = model.input_names()
        self.output_names = model.output_names()
        self.has_names, self.table_width, _ = model.layout()
        self.width = width
        self.positions = positions
        self._takes_every_column = self.positions == list(range(self.width))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.native.to_bytes(), self.owner, self.width, self.positions)

    @property
    def native(self) -> _native.Model:
        if (model := self._on_cpu) is None:
            assert self.stepping is not None
            with self.stepping.lock:
                model = self._on_cpu = self.stepping.trainer.model()
                self.stepping.warn_of_skipped_batches()
        return model

    def stop_stepping(self) -> None:
        self._on_cpu = self.native
        self.stepping = None

    @contextmanager
    def changing_weights(self) -> Iterator[None]:
        """After steps, the weights are fetched from the trainer when they are next needed."""
        assert self.stepping is not None
        with self.stepping.lock:
            self._on_cpu = None
            self._on_gpus = {}
            yield

    def check_width(self, width: int) -> None:
        if width != self.width:
            expected = f"{self.owner} is expecting {self.width} features as input"
            raise ValueError(f"X has {width} features, but {expected}")

    def _inputs_of(self, matrix: Any) -> Any:
        """Leaves out the columns that training left out."""
        self.check_width(matrix.shape[1])
        return matrix if self._takes_every_column else matrix[:, self.positions]

    def numbers_in(self, X: Any) -> Array | None:
        """The inputs, if X is a matrix of numbers."""
        is_ready = type(X) is np.ndarray and X.dtype in _frames.FLOATS and X.ndim == 2
        if not (is_ready and X.flags.aligned):
            if _frames.has_names(X):
                return None
            X = _frames.as_matrix(X)
        return self._inputs_of(X) if X.dtype in _frames.FLOATS else None

    def frame_of(self, X: Any) -> _native.Frame:
        """Makes a frame of X that has names if the model has."""
        if not self.has_names:
            frame = _frames.frame_of(X, has_header=False)
            self.check_width(frame.width)
        elif _frames.has_names(X):
            frame = _frames.frame_of(X)
        else:
            # The places that the library knows are those in the table that it last trained on.
            frame = _frames.frame_of(self._inputs_of(_frames.as_matrix(X)), has_header=True)
            _frames.rename(frame, self.input_names)
        return frame

    def rows_of(self, X: Any) -> _native.Rows:
        """Finds the inputs in a table or a matrix of any type."""
        frame = self.frame_of(X)
        if not self._takes_every_column:
            _frames.pad(frame, self.table_width)
        rows = _native.Rows.find(self.native, frame)
        warn_of(rows.notes())
        return rows

    def values(self, X: Any) -> Any:
        """A row of probabilities or of targets for each row of X, on X's device."""
        outputs = len(self.output_names)
        if type(X) is not np.ndarray and _gpu.is_on_gpu(X):
            return self._values_on_gpu(X, outputs)
        if (rows := self.numbers_in(X)) is None:
            return (
                self.rows_of(X).values().reshape(-1, outputs).astype(self._value_type, copy=False)
            )
        out = np.empty((len(rows), outputs), self._value_type)
        self.native.predict_into(rows, out, 0)
        return out

    def _values_on_gpu(self, X: Any, outputs: int) -> Any:
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, but has {X.ndim}")
        rows = self._inputs_of(X)
        index = _gpu.index_of(rows)
        if (model := self._on_gpus.get(index)) is None:
            model = _native.Model.from_bytes(self.native.to_bytes(), f"cuda:{index}")
            self._on_gpus[index] = model
        out = _gpu.empty_like(rows, outputs)
        model.predict_into(_gpu.capsule_of(rows), _gpu.capsule_of(out), _gpu.stream_of(rows))
        return out


def _unpickle(contents: bytes, owner: str, width: int, positions: list[int]) -> FittedModel:
    return FittedModel(_native.Model.from_bytes(contents, "cpu"), owner, width, positions)
