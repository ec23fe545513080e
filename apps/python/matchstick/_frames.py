"""Hands arrays and data frames to the library, a whole column at a time."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from matchstick import _gpu
from matchstick._native import Frame

Array = NDArray[Any]
FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_BOOLEANS = np.array(["False", "True"], dtype=object)


def _is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def has_names(data: Any) -> bool:
    """Whether the data is a table or a series with names, as opposed to a plain array."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return _is_pandas(data) or hasattr(data, "__arrow_c_stream__")


def _to_numpy(data: Any) -> Any:
    if _gpu.is_on_gpu(data):
        return _gpu.to_host(data)
    if np.ma.isMaskedArray(data):
        numeric = data.dtype.kind in "fiub"
        return np.where(data.mask, np.nan, data.data if numeric else data.data.astype(object))
    return data


def _as_column(data: Any) -> Any:
    """Wraps the arrays of pandas and Arrow, whose types and gaps NumPy would change."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        return pandas.Series(data)
    return arrow.chunked_array([data]) if arrow and isinstance(data, arrow.Array) else data


def _are_floats_enough(array: Array) -> bool:
    """Integers that a float64 would round go as text instead, so that such ids stay distinct."""
    if array.dtype.kind in "iu" and array.size > 0:
        return max(-int(array.min()), int(array.max())) < 2**53
    return array.dtype.kind in "fiub"


def _as_floats(array: Array) -> Array:
    is_narrow = array.dtype.itemsize <= (4 if array.dtype.kind == "f" else 2)
    return np.require(array, np.float32 if is_narrow else np.float64, "A")


def as_matrix(data: Any) -> Array:
    """Checks rows that have no names. Numbers become floats, and anything else stays as it is."""
    array: Array = check_array(_to_numpy(data), dtype=None, ensure_all_finite=False, input_name="X")
    return _as_floats(array) if _are_floats_enough(array) else array


def _add_vector(frame: Frame, values: Array) -> None:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind == "M":
        unit, count = np.datetime_data(values.dtype)
        unit = unit if unit in _TICKS_PER_SECOND and count == 1 else "s"
        frame.add_dates(values.astype(f"M8[{unit}]").view(np.int64), _TICKS_PER_SECOND[unit])
    elif kind == "m":
        frame.add_numbers(values / np.timedelta64(1, "s"))
    elif kind == "b":
        frame.add_objects(_BOOLEANS[values.astype(np.uint8)].tolist())
    elif _are_floats_enough(values):
        frame.add_numbers(_as_floats(values))
    else:
        frame.add_objects((np.char.decode(values) if kind == "S" else values).tolist())


def _add_series(frame: Frame, series: Any) -> None:
    """Adds a column of pandas, which needs pyarrow only if pyarrow already holds the values."""
    pandas = sys.modules["pandas"]
    if series.dtype == object and pandas.api.types.infer_dtype(series) == "timedelta":
        series = pandas.to_timedelta(series)
    dtype = series.dtype
    is_in_arrow = getattr(dtype, "storage", None) == "pyarrow"
    # A stream of structs would be taken for a table, with a column for each field.
    if is_in_arrow and dtype.type is not dict and hasattr(series, "__arrow_c_stream__"):
        frame.add_arrow(series.__arrow_c_stream__())
    elif getattr(dtype, "tz", None) is not None:
        _add_vector(frame, series.dt.tz_convert(None).to_numpy())
    elif isinstance(dtype, np.dtype):
        _add_vector(frame, series.to_numpy())
    elif dtype.kind == "f" and hasattr(dtype, "numpy_dtype"):
        _add_vector(frame, series.to_numpy(dtype.numpy_dtype, na_value=np.nan))
    else:
        frame.add_objects(series.astype(object).tolist())
    if dtype.name == "category":
        frame.set_category(frame.width - 1)


def _described(data: Any) -> str:
    shape = getattr(data, "shape", ())
    return f"of the shape {tuple(shape)}" if shape else f"one {type(data).__name__}"


def _add(frame: Frame, data: Any, argument: str) -> None:
    """Adds a table's or a matrix's columns, or one vector, under the names that they have."""
    data = _as_column(data)
    if _is_pandas(data):
        for name, series in data.items() if data.ndim == 2 else [(data.name, data)]:
            _add_series(frame, series)
            frame.set_name(frame.width - 1, "" if name is None else str(name))
        return
    if hasattr(data, "__arrow_c_stream__"):
        frame.add_arrow(data.__arrow_c_stream__())
        return
    array = np.asarray(_to_numpy(data))
    if array.ndim not in (1, 2):
        raise ValueError(f"{argument}: must have a value for each row, but is {_described(data)}")
    for name in array.dtype.names or ():
        _add_vector(frame, array[name])
        frame.set_name(frame.width - 1, name)
    if array.dtype.names is None:
        for column in array.T if array.ndim == 2 else [array]:
            _add_vector(frame, column)


def frame_of(data: Any, source: str = "X", has_header: bool | None = None) -> Frame:
    """Makes a frame of inputs. `source` is its name in messages.

    `has_header` says whether the library goes by the columns' names, as it does for a table's.
    """
    frame = Frame(source, has_names(data) if has_header is None else has_header)
    if has_names(data):
        if hasattr(type(data), "to_frame"):
            raise ValueError(f"{source} is one series, but must be a table, even of one row")
        _add(frame, data, source)
        if not frame.has_names:
            rename(frame, [""] * frame.width)
    elif (matrix := as_matrix(data)).dtype in FLOATS:
        frame.add_numbers(matrix)
    else:
        _add(frame, matrix, source)
    return frame


def rename(frame: Frame, names: list[str], first: int = 0) -> None:
    for place, name in zip(range(first, frame.width), names, strict=False):
        frame.set_name(place, name)


def pad(frame: Frame, width: int) -> None:
    """Adds empty columns, since a frame with no names must be as wide as the training table."""
    while not frame.has_names and frame.width < width:
        frame.add_numbers(np.full(frame.rows, np.nan))


def in_order_of(names: list[str], y: Any) -> Any:
    """Puts a table of targets in the order of `names`, if it has just those columns."""
    is_arrow = hasattr(y, "column_names")
    own = [str(name).strip() for name in getattr(y, "column_names" if is_arrow else "columns", ())]
    if own == names or sorted(own) != sorted(names):
        return y
    order = [own.index(name) for name in names]
    return y.select(order) if is_arrow else (y.iloc if _is_pandas(y) else y)[:, order]


def labels_frame(labels: Any, source: str = "y") -> Frame:
    frame = Frame(source, True)
    _add(frame, labels, source)
    return frame


def take(column: Any, rows: list[int]) -> Array:
    """Some rows of a vector, or of a table with one column, in the vector's own type."""
    column = _as_column(column)
    if _is_pandas(column):
        column = column.iloc[rows]
    elif hasattr(column, "__arrow_c_stream__"):  # Arrow can slice types that it can't `take`.
        column = np.concatenate([np.asarray(column[row : row + 1]) for row in rows])
    else:
        column = np.asarray(column.data if np.ma.isMaskedArray(column) else _to_numpy(column))[rows]
    return np.asarray(column).ravel()


@dataclass
class Samples:
    """One frame with the inputs, and after them the targets, any weights and any groups."""

    frame: Frame
    inputs: int
    targets: list[int]
    weight: int | None
    group: int | None

    def names_after_inputs(self) -> list[str]:
        return self.frame.names()[self.inputs :]

    def rename_after_inputs(self, names: list[str]) -> None:
        """Gives the targets and weights the names that they had in training."""
        for place, name in enumerate(self.frame.names()[: self.inputs]):
            if name and name.strip() in names:  # No input had this name, so the column is extra.
                self.frame.set_name(place, f"{name} (unused)")
        rename(self.frame, names, self.inputs)


def _add_named(frame: Frame, data: Any, default_name: str, taken: set[str]) -> list[int]:
    """Adds columns under names that no other has, and returns their places."""
    first = frame.width
    _add(frame, data, "y" if default_name == "target" else default_name)
    names = frame.names()[first:]
    for i, own_name in enumerate(names):
        name = own_name.strip() or (default_name if len(names) == 1 else f"{default_name}_{i}")
        while name in taken or (name.isdigit() and not frame.has_names):
            name += "_"
        taken.add(name)
        frame.set_name(first + i, name)
    return list(range(first, frame.width))


def samples_of(
    frame: Frame, y: Any, weights: Any = None, groups: Any = None, source: str = "X"
) -> Samples:
    """Adds the other columns to a frame of inputs."""
    if frame.rows == 0 and frame.width > 0:
        raise ValueError(f"{source}: has no rows")
    inputs = frame.width
    taken = {name.strip() for name in frame.names()}

    def add_one(column: Any, name: str) -> int | None:
        if column is None:
            return None
        places = _add_named(frame, column, name, taken)
        if len(places) != 1:
            raise ValueError(f"{name}: must be one column, but has {len(places)}")
        return places[0]

    targets = _add_named(frame, y, "target", taken)
    return Samples(
        frame, inputs, targets, add_one(weights, "sample_weight"), add_one(groups, "groups")
    )


def validation_frame(eval_set: Any, train: Samples, train_weights: Any) -> Frame:
    """Gives an `eval_set` the columns of the training frame. Without weights, its rows weigh the
    same as the mean training row."""
    if isinstance(eval_set, list) and len(eval_set) == 1:
        eval_set = eval_set[0]  # This is how LightGBM and XGBoost take it.
    if not isinstance(eval_set, tuple) or len(eval_set) not in (2, 3):
        raise ValueError("eval_set: must be one tuple, (X, y) or (X, y, sample_weight)")
    X, y = eval_set[:2]
    weights = eval_set[2] if len(eval_set) == 3 else None
    if weights is not None and train.weight is None:
        raise ValueError("eval_set: has weights, so fit needs a sample_weight too")
    if weights is None and train.weight is not None:
        weights = np.full(len(y), np.mean(np.asarray(_to_numpy(train_weights), dtype=float)))
    names = train.names_after_inputs()
    frame = frame_of(X, "eval_set", has_names(X) and train.frame.has_names)
    y = in_order_of(names[: len(train.targets)], y)
    samples = samples_of(frame, y, weights, source="eval_set")
    if len(samples.targets) != len(train.targets):
        raise ValueError("eval_set: its y must have as many columns as the training y")
    if not frame.has_names and samples.inputs != train.inputs:
        raise ValueError(f"eval_set: has {samples.inputs} features, but X has {train.inputs}")
    samples.rename_after_inputs(names)
    pad(frame, train.frame.width)
    return frame
