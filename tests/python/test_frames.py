"""A frame gives the model, and the predictions, that the same table gives as CSV."""

import datetime as dt
import decimal
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from support import TINY, blobs, command, contents

from matchstick import Classifier, DataWarning, Regressor

pytestmark = pytest.mark.filterwarnings("ignore::matchstick.DataWarning")
ROWS = 240


def every_type():
    """An Arrow table with gaps in each column but the first."""
    random = np.random.default_rng(1)

    def column(values, kind=None):
        values = values.tolist() if isinstance(values, np.ndarray) else values
        return pa.array([None if random.random() < 0.1 else v for v in values], kind)

    def pick(*choices):
        return [choices[i] for i in random.integers(len(choices), size=ROWS)]

    micros = random.integers(-(10**15), 2 * 10**15, ROWS)
    return pa.table(
        {
            "id": np.arange(ROWS),
            "real": column(random.normal(size=ROWS)),
            "narrow": column(random.normal(size=ROWS), pa.float32()),
            "count": column(random.integers(-5, 9, ROWS), pa.int16()),
            "huge": column(random.integers(2**60, 2**62, ROWS)),
            "flag": column(pick(True, False)),
            "city": column(pick("Zürich", "Oslo ", "a name of more than twelve bytes", "?", "x,y")),
            "size": column(pick("small", "large", "medium")).dictionary_encode(),
            "price": column(pick("$1,200.50", "$3.25", "$80.00", "n/a")),
            "written": column(pick("31/01/2024", "02/03/2023", "15/07/2022")),
            "day": column(random.integers(0, 20000, ROWS), pa.date32()),
            "moment": column(micros, pa.timestamp("us")),
            "zoned": column(np.abs(micros) // 2, pa.timestamp("us", "America/New_York")),
            "clock": column(random.integers(0, 86400, ROWS) * 10**6, pa.time64("us")),
            "money": column(
                [decimal.Decimal(int(v)) / 100 for v in random.integers(-150, 900, ROWS)],
                pa.decimal128(9, 2),
            ),
            "nothing": pa.array([None] * ROWS, pa.float64()),
            "label": column(pick("yes", "no", "maybe")),
        }
    )


def nullable_pandas(table):
    kinds = {
        pa.int16(): pd.Int16Dtype(),
        pa.int64(): pd.Int64Dtype(),
        pa.float32(): pd.Float32Dtype(),
        pa.bool_(): pd.BooleanDtype(),
        pa.string(): pd.StringDtype("python"),
    }
    return table.to_pandas(types_mapper=kinds.get)


def in_chunks(table):
    """The same rows, in batches that start within their buffers."""
    return pa.concat_tables([table.slice(0, 7), table.slice(7, 100), table.slice(107)])


def write_csv(frame, file):
    if isinstance(frame, pd.DataFrame):
        frame.to_csv(file, index=False)
    elif isinstance(frame, pl.DataFrame):
        frame.write_csv(file)
    else:
        pyarrow.csv.write_csv(frame, file)


def without(frame, *names):
    return (
        frame.drop(columns=list(names))
        if isinstance(frame, pd.DataFrame)
        else frame.drop(list(names))
    )


def assert_same_model(estimator, folder, *options):
    """Trains on folder/table.csv with the command's defaults, and compares the two models."""
    settings = ["--epochs", 1, "--device", "cpu", "--set", "training.threads=1"]
    command("train", folder / "table.csv", "--output", folder / "run", *settings, *options)
    estimator.save(folder / "model.safetensors")
    ours, our_tensors = contents(folder / "model.safetensors")
    theirs, their_tensors = contents(folder / "run" / "model.safetensors")
    assert our_tensors == their_tensors
    # A model lists the spellings that it saw, and Polars and Arrow write True as true.
    spellings = ',"spellings":[["False",0],["True",1]]'
    for key in ours.keys() - {"checksum"}:
        assert ours[key].replace(spellings, "") == theirs[key].replace(spellings, "")


LIBRARIES = {
    "pandas": lambda table: table.to_pandas(date_as_object=False),
    "nullable pandas": nullable_pandas,
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.from_arrow,
    "Arrow": in_chunks,
}
DEFAULTS = {"epochs": 1, "device": "cpu", "threads": 1}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_gives_the_model_and_the_predictions_of_its_csv(library, tmp_path):
    frame = LIBRARIES[library](every_type())
    if library == "pandas on Arrow":  # Its to_csv widens a float32.
        write_csv(nullable_pandas(every_type()), tmp_path / "table.csv")
    else:
        write_csv(frame, tmp_path / "table.csv")
    y = frame.select(["label"]) if library == "Arrow" else frame["label"]  # A column has no name.
    model = Classifier(**DEFAULTS).fit(without(frame, "label"), y)
    assert_same_model(model, tmp_path, "--target", "label")

    text = command(
        "predict", tmp_path / "model.safetensors", tmp_path / "table.csv", "--device", "cpu"
    )
    expected = pd.read_csv(io.StringIO(text))
    assert model.predict(frame).tolist() == expected["label"].tolist()
    assert np.array_equal(model.predict_proba(frame), expected.iloc[:, 1:].astype("f"))


def test_weights_and_groups_are_those_of_the_columns(tmp_path):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    # As float64, these ids would all be one.
    frame = frame.assign(y=X[:, 0] + y, weight=1 + y / 2, user=2**62 + np.arange(len(y)) // 4)
    frame.to_csv(tmp_path / "table.csv", index=False)
    model = Regressor(**DEFAULTS)
    model.fit(frame[list("abcd")], frame["y"], frame["weight"], groups=frame["user"])
    assert any(note.startswith("groups: 30 of user") for note in model.notes_)
    assert_same_model(
        model, tmp_path, "--target", "y", "--group", "user", "--set", "data.weight=weight"
    )


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pa.table])
def test_a_category_of_numbers_stays_a_category(convert, tmp_path):
    X, y = blobs()
    frame = pd.DataFrame({"a": X[:, 1], "zip": pd.Categorical(y * 1000 + 7), "y": X[:, 0]})
    frame.to_csv(tmp_path / "table.csv", index=False)
    model = Regressor(**DEFAULTS).fit(convert(frame[["a", "zip"]]), frame["y"])
    assert_same_model(model, tmp_path, "--target", "y", "--set", "data.categorical=zip")


def test_moments_within_one_second_are_separate_groups():
    X, y = blobs()
    moments = pd.Timestamp("2024-01-31 23:59:59.9") + pd.to_timedelta(np.arange(120) // 3, "ms")
    model = Classifier(**TINY).fit(X, y, groups=moments)
    assert any(note.startswith("groups: 40 of") for note in model.notes_)


def test_durations_are_seconds():
    seconds = np.arange(60.0) ** 2
    model = Regressor(**TINY).fit(pd.DataFrame({"wait": seconds}), seconds)
    waits = {"wait": [dt.timedelta(seconds=s) for s in seconds]}
    for frame in (pd.DataFrame(waits), pd.DataFrame(waits, dtype=object), pl.DataFrame(waits)):
        assert np.array_equal(model.predict(frame), model.predict(pd.DataFrame({"wait": seconds})))


def test_half_floats_and_a_table_of_records_are_read():
    halves = np.array([0, 1e-7, -0.1, 3.5, np.nan, 2000] * 10, np.float16)
    model = Regressor(**TINY).fit(pd.DataFrame({"x": halves}), np.arange(60))
    expected = model.predict(pd.DataFrame({"x": halves}))
    assert np.array_equal(model.predict(pa.table({"x": halves})), expected)
    assert np.array_equal(model.predict(np.rec.fromarrays([halves], names="x")), expected)


def test_columns_are_found_by_name():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(len(y))[::-1])
    model = Classifier(**TINY).fit(frame.assign(id=range(len(y))), y)
    assert model.feature_names_in_.tolist() == [*"abcd", "id"]
    expected = model.predict_proba(frame)
    shuffled = frame[list("dbca")].assign(extra=[[1]] * len(y))
    assert np.array_equal(model.predict_proba(shuffled), expected)
    assert np.array_equal(model.predict_proba(np.c_[X, y]), expected)
    assert model.predict_proba(frame[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match='an input of the model: "b" is not a column of X'):
        model.predict(frame.drop(columns="b"))


def test_an_unseen_category_gives_a_warning():
    model = Classifier(**TINY).fit(pd.DataFrame({"city": ["a", "b"] * 20}), [0, 1] * 20)
    with pytest.warns(DataWarning, match=r'category unseen in training: city \(1, such as "c"\)'):
        model.predict(pd.DataFrame({"city": ["a", "c"]}))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf, 2]}), 'X row 1, column "a": inf is not a finite number'),
        (pd.DataFrame({"a": [1, {}, 2]}), 'column "a" holds neither numbers'),
        (pl.DataFrame({"a": [[1], [2], [3]]}), 'column "a" holds neither numbers'),
        (
            pa.table({"a": [{"p": 1, "q": 2}] * 3}).to_pandas(types_mapper=pd.ArrowDtype),
            'column "a" holds neither numbers',
        ),
        (pd.DataFrame([[1, 2]] * 3, columns=["a", "a"]), 'two columns are named "a"'),
        (pd.DataFrame({"a": ["1", "2", "4O"]}), 'X row 2, column "a": "4O" is not a number'),
        (pd.DataFrame({"a": [1, 2]}), 'X: has 2 rows, but "target" has 3'),
        (pd.DataFrame({"a": [1j, 2, 3]}), "Complex data"),
        (pd.DataFrame({"a": []}), "X: has no rows$"),
        (pd.Series([1, 2, 3]), "must be a table"),
    ],
)
def test_bad_data_is_named(frame, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**TINY).fit(frame, [1, 2, 3])


ARRAYS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "lists": np.ndarray.tolist,
    **{
        name: lambda X, name=name: X.astype(name)
        for name in ("f2", "f4", "g", "u1", "i8", "O", "U")
    },
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_an_array_of_any_type_and_order_gives_one_model(kind):
    X, y = blobs()
    X = np.abs(X * 3).round()
    expected = Classifier(**TINY).fit(X, y).predict_proba(X)
    other = ARRAYS[kind](X)
    assert np.array_equal(Classifier(**TINY).fit(other, y).predict_proba(other), expected)


def test_huge_ids_in_an_array_stay_distinct():
    _, y = blobs()
    ids = 2**60 + y[:, None]
    assert Classifier(**TINY, categorical=[0]).fit(ids, y).score(ids, y) == 1


def test_an_argument_without_rows_is_named():
    with pytest.raises(ValueError, match="groups: must have a value for each row, but is one str"):
        Classifier(**TINY).fit(*blobs(), groups="customer")


def test_a_padded_column_may_have_the_targets_name():
    X, y = blobs()
    frame = pd.DataFrame({" y ": X[:, 0]})
    assert Classifier(**TINY).fit(frame, pd.Series(y, name="y")).score(frame, y) > 0.9


def test_labels_may_be_string_views():
    X, y = blobs()
    labels = pa.chunked_array([np.array(list("abc"))[y].tolist()], pa.string_view())
    assert Classifier(**TINY).fit(X, labels).classes_.tolist() == list("abc")


def test_masked_values_are_gaps():
    X, y = blobs()
    masked = np.ma.masked_greater(X, 1)
    model = Classifier(**TINY).fit(masked, y)
    expected = Classifier(**TINY).fit(masked.filled(np.nan), y).predict_proba(masked.filled(np.nan))
    assert np.array_equal(model.predict_proba(masked), expected)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([10, -3, 9], np.int8),
        np.array([2.0, 1.0], np.float32),
        np.array([2**62, 2**62 + 1]),
        np.array(["10", "9", "b"]),
        np.array(["yes", "no"], object),
        np.array(["2024-01-01", "2023-01-01"], "M8[s]"),
    ],
    ids=lambda labels: labels.dtype.name,
)
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, lambda y: pa.chunked_array([y])])
def test_labels_come_back_as_they_went_in(labels, wrap):
    X, y = blobs(classes=len(labels))
    X = X[:, :1]
    given = wrap(labels[y])
    model = Classifier(**TINY).fit(X, given)
    assert model.classes_.tolist() == sorted(labels.tolist())
    assert model.predict(X).dtype == np.asarray(given).dtype
    assert (model.predict(X) == labels[y]).mean() > 0.95
    assert np.array_equal(model.classes_[model.predict_proba(X).argmax(1)], model.predict(X))


@pytest.mark.parametrize(
    "wrap", [lambda y: pd.Series(y, dtype="Int64"), pd.array, pl.Series, pa.array]
)
def test_rows_without_a_label_are_dropped_with_a_warning(wrap):
    X, y = blobs()
    with pytest.warns(DataWarning, match="dropped 1 row without a target"):
        model = Classifier(**TINY).fit(X, wrap([None, *y[1:].tolist()]))
    assert model.classes_.dtype == np.int64


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
def test_typed_decimals_keep_their_point_beside_text_with_commas(make):
    numbers = [1 + row / 1000 for row in range(101, 161)]
    texts = {"written": ["3,5", "4,25", "1,75"] * 20}
    typed = make(texts | {"value": [decimal.Decimal(f"{number:.3f}") for number in numbers]})
    plain = make(texts | {"value": numbers})
    model = Regressor(**TINY).fit(typed, numbers)
    np.testing.assert_allclose(model.predict(plain), model.predict(typed))
    np.testing.assert_allclose(
        model.predict(plain), Regressor(**TINY).fit(plain, numbers).predict(plain), atol=1e-4
    )


def test_pandas_needs_no_pyarrow():
    script = f"""
import sys
class NoArrow:
    def find_spec(name, *others):
        if name == "pyarrow":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, NoArrow)
import matchstick, pandas as pd
dates = pd.date_range("2024", periods=60, tz="CET")
frame = pd.DataFrame({{"a": ["x", "y", None] * 20, "b": dates}})
assert frame["a"].dtype.storage == "python"
y = pd.Series(["p", "q", "r"] * 20)
assert matchstick.Classifier(**{TINY}).fit(frame, y).score(frame, y) > 0.9
"""
    subprocess.run([sys.executable, "-c", script], check=True)
