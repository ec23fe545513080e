import _thread
import ast
import html
import io
import json
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import PENGUINS, TINY, TOP, blobs, command, line

import matchstick
from matchstick import Classifier, Regressor, _native

pytestmark = pytest.mark.filterwarnings("ignore::matchstick.DataWarning")


def test_keywords_override_the_config_and_leave_it_as_it_was():
    config = {"training": {"epochs": 9, "shuffle": False}, "optimizer": "sgd"}
    settings = TINY | {"epochs": np.int64(3), "random_state": 5, "class_weight": {0: 2}}
    model = Classifier(**settings, config=config).fit(*blobs())
    training = model.config_["training"]
    assert (training["epochs"], training["shuffle"], training["seed"]) == (3, False, 5)
    assert model.config_["optimizer"].items() >= {"type": "sgd", "learning_rate": 0.02}.items()
    assert model.config_["data"]["class_weights"] == {"0": 2}
    assert [epoch["epoch"] for epoch in model.history_] == [1, 2, 3]
    assert config == {"training": {"epochs": 9, "shuffle": False}, "optimizer": "sgd"}


def test_errors_have_the_librarys_message():
    with pytest.raises(ValueError, match='"rellu" is not a layer; did you mean "relu"'):
        Regressor(layers=["rellu"]).fit(*line())
    with pytest.raises(ValueError, match=r"^training\.epochs: "):
        Regressor(config={"training": {"epochs": 0}}).fit(*line())
    with pytest.raises(RuntimeError, match="diverged"):
        Regressor(**TINY | {"learning_rate": 1e30}, config={"optimizer": "sgd"}).fit(*line())


def test_messages_name_pythons_arguments():
    X, y = line()
    for train in (Regressor.fit, Regressor.partial_fit):
        with pytest.raises(ValueError, match=r"^epochs: must be"):
            train(Regressor(epochs=0), X, y)
        with pytest.raises(ValueError, match=r"^sample_weight: .* add up to 0"):
            train(Regressor(), X, y, np.zeros(200))
    with pytest.raises(ValueError, match=r'^ignore: .* in place of "b"$'):
        Regressor(ignore=["b"]).fit(X, y)
    frame = pd.DataFrame(X).assign(customer_id=[f"c{i // 4}" for i in range(200)])
    with pytest.warns(matchstick.DataWarning, match="pass the column to fit as groups$"):
        model = Regressor(**TINY).fit(frame, y)
    with pytest.raises(ValueError, match=r"^file: model\.txt must end in"):
        model.export("model.txt")


def test_an_index_never_means_another_column():
    X, y = line()
    frame = pd.DataFrame(X, columns=[1, 2, 3])
    with pytest.raises(ValueError, match="ignore: 1 could be an index, or the name"):
        Regressor(ignore=[1]).fit(frame, y)
    with pytest.raises(ValueError, match="categorical: is 3, but the columns of X run from 0 to 2"):
        Regressor(categorical=[3]).partial_fit(X, y)
    for columns in (["1"], {"1"}, range(1)):
        assert Regressor(**TINY, ignore=columns).fit(frame, y).feature_importances_[0] == 0


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_an_eval_set_validates_beside_weights_and_groups(wrap):
    (X, y), (held_X, held_y) = line(), line(50, seed=1)
    model = Regressor(**TINY)
    model.fit(
        wrap(X),
        pd.Series(y, name="y"),
        np.full(200, 3),
        groups=np.arange(200) // 2,
        eval_set=[(wrap(held_X), held_y)],
    )
    assert model.summary_["train"]["rows"] == 200
    rmse = np.sqrt(np.mean((model.predict(held_X) - held_y) ** 2))
    assert model.summary_["validation"]["rmse"] == pytest.approx(rmse, rel=1e-4)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_an_eval_sets_targets_are_found_by_name(table, wrap):
    X, y = line()
    eval_set = (pd.DataFrame(X), table({"down": -y, "up": y}))
    model = Regressor(**TINY)
    model.fit(wrap(X), table({"up": y, "down": -y}), groups=np.arange(200), eval_set=eval_set)
    assert model.summary_["validation"]["r2"] > 0.9


def test_an_eval_set_may_still_hold_its_target():
    X, y = line()
    frame = pd.DataFrame(X).assign(y=y)
    model = Regressor(**TINY).fit(frame[[0, 1, 2]], frame["y"], eval_set=(frame, frame["y"]))
    assert model.summary_["validation"]["r2"] > 0.9


def test_rows_that_weigh_nothing_teach_nothing():
    X, y = line()
    is_spoilt = np.arange(200) % 2 == 0
    model = Regressor(**TINY).fit(
        X, np.where(is_spoilt, 100 - y, y), sample_weight=~is_spoilt * 1.0
    )
    assert model.score(X, y) > 0.9


def test_several_targets_and_several_labels():
    X, y = line()
    targets = pd.DataFrame({"up": y, "down": -y})
    regressor = Regressor(**TINY).fit(X, targets)
    assert regressor.output_names_ == ["up", "down"]
    assert regressor.score(X, targets) > 0.9
    labels = X[:, :2] > 0
    predicted = Classifier(**TINY).fit(X, labels).predict(X)
    assert predicted.dtype == bool
    assert (predicted == labels).mean() > 0.9
    words = np.where(labels, "Yes", "no")
    model = Classifier(**TINY).fit(X, words)
    assert (model.predict(X) == np.where(predicted, "Yes", "no")).all()
    assert model.score(X, words) == (predicted == labels).all(axis=1).mean()


def test_fit_warns_of_a_column_that_it_leaves_out():
    X, y = line()
    with pytest.warns(matchstick.DataWarning, match=r"left out: n \(an id\)"):
        Regressor(**TINY).fit(pd.DataFrame(X).assign(n=range(len(y))), y)


def test_a_threshold_holds_for_arrays_and_frames():
    X, y = line()
    frame = pd.DataFrame(X)
    model = Classifier(**TINY, threshold=0.9).fit(frame, y > 50)
    chances = model.predict_proba(X)[:, 1]
    assert ((chances > 0.5) & (chances < 0.9)).any()
    assert np.array_equal(model.predict(X), chances > 0.9)
    assert np.array_equal(model.predict(frame), chances > 0.9)


def test_intervals_are_those_of_the_command(tmp_path):
    X, y = line(600)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = Regressor(**TINY).fit(frame, y)
    model.save(tmp_path / "model.safetensors")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    text = command(
        "predict", tmp_path / "model.safetensors", tmp_path / "rows.csv", "--interval", 0.8
    )
    expected = pd.read_csv(io.StringIO(text))[["target_low", "target_high"]]
    np.testing.assert_allclose(np.c_[model.predict_interval(frame, 0.8)], expected, rtol=1e-6)
    with pytest.raises(ValueError, match="validation"):
        Regressor(**TINY, validation=0).fit(X, y).predict_interval(X)


def test_explanations_add_up_and_importances_find_the_strong_column():
    X, y = line()
    frame = pd.DataFrame(X, columns=list("abc")).assign(id=range(200))[["id", *"abc"]]
    model = Regressor(**TINY).fit(frame, y)
    explanation = model.explain(frame[:7])
    assert (explanation.columns, explanation.shares.shape) == (list("abc"), (7, 3))
    np.testing.assert_allclose(
        explanation.base + explanation.shares.sum(-1), model.predict(frame[:7]), rtol=1e-5
    )
    assert model.feature_importances_.argsort().tolist() == [0, 3, 1, 2]
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.importances(frame)["b"] == pytest.approx(5 * np.abs(X[:, 1]).mean(), rel=0.2)


def test_a_classifiers_explanation_follows_its_classes():
    X, y = blobs(classes=2)
    model = Classifier(**TINY, config={"data": {"positive_class": "a"}})
    explanation = model.fit(X, np.array(["a", "b"])[y]).explain(X[:5])
    assert (model.output_names_, model.classes_.tolist()) == (["b", "a"], ["a", "b"])
    np.testing.assert_allclose(
        explanation.base + explanation.shares.sum(-1), model.predict_proba(X[:5]), atol=1e-5
    )


def test_a_sweep_keeps_its_winner():
    sweep = {"sweep": {"optimizer.learning_rate": [1e-7, 0.02]}}
    model = Regressor(**TINY, config=sweep).fit(*line())
    assert [row["optimizer.learning_rate"] for row in model.leaderboard_] == [0.02, 1e-7]
    assert model.score(*line()) > 0.9
    assert not hasattr(model.set_params(config=None).fit(*line()), "leaderboard_")


def test_a_run_of_the_command_loads(tmp_path):
    command("train", PENGUINS, "--target", "species", "--epochs", 2, "--output", tmp_path)
    model = matchstick.load(tmp_path)
    expected = pd.read_csv(io.StringIO(command("predict", tmp_path, PENGUINS)))
    assert model.predict(pd.read_csv(PENGUINS)).tolist() == expected["species"].tolist()
    assert model.summary_ == json.loads((tmp_path / "summary.json").read_text())
    assert model.report().html == (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "labels", [[7, 10], [False, True], ["007", "8"], np.array([2, 2**64 - 1], np.uint64)]
)
def test_loaded_labels_have_the_type_that_their_spelling_shows(labels, tmp_path):
    X, y = blobs(classes=2)
    model = Classifier(**TINY).fit(X, np.array(labels)[y])
    model.save(tmp_path / "model.safetensors")
    loaded = matchstick.load(tmp_path / "model.safetensors")
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())


def test_a_model_of_version_1_loads_and_a_damaged_one_is_refused(tmp_path):
    folder = TOP / "tests" / "fixtures" / "columns"
    model = matchstick.load(folder / "model-v1.safetensors")
    assert len(model.predict(pd.read_csv(folder / "rows.csv"))) == 40
    (tmp_path / "cut").write_bytes((folder / "model-v1.safetensors").read_bytes()[:-4])
    with pytest.raises(ValueError, match="cut"):
        matchstick.load(tmp_path / "cut")


@pytest.mark.parametrize("name", ["model.onnx", "model.hpp"])
def test_exports_are_those_of_the_command(name, tmp_path):
    model = Regressor(**TINY).fit(*line())
    model.save(tmp_path / "model.safetensors")
    command("export", tmp_path / "model.safetensors", "--output", tmp_path / name)
    expected = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    assert model.export(tmp_path / name)[-1].startswith("outputs")
    assert (tmp_path / name).read_bytes() == expected


def test_the_report_shows_in_a_frame_of_its_own():
    frame = pd.DataFrame(line()[0], columns=["a", '"><script>', "c"])
    report = Regressor(**TINY).fit(frame, line()[1]).report()
    shown = report._repr_html_()
    assert shown.count("<") == 2
    assert html.unescape(shown.split('"')[1]) == report.html
    assert "<svg" in report.html


def test_progress_shows_only_when_asked(capfd):
    Regressor(**TINY).fit(*line())
    assert capfd.readouterr() == ("", "")
    Regressor(**TINY, verbose=True).fit(*line())
    shown = capfd.readouterr().err
    assert "task: regression" in shown
    assert "100%  epoch 20  loss" in shown


def test_other_threads_run_and_ctrl_c_stops_a_run_that_can_resume(tmp_path):
    def interrupt_once_training():
        history = tmp_path / "history.jsonl.live"
        while not (history.exists() and history.stat().st_size):
            time.sleep(0.01)
        _thread.interrupt_main()

    model = Regressor(**TINY | {"epochs": 10**6}, config={"output": tmp_path})
    threading.Thread(target=interrupt_once_training, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*line())
    assert not hasattr(model, "summary_")
    assert (tmp_path / "checkpoint.safetensors").exists()
    with pytest.raises(
        ValueError, match='already holds a run.*existing_run="overwrite" or "resume"'
    ):
        model.fit(*line())
    assert model.set_params(epochs=2).fit(*line(), existing_run="overwrite").summary_["epochs"] == 2
    assert len(model.set_params(epochs=4).fit(*line(), existing_run="resume").history_) == 4


def test_ctrl_c_while_the_thread_starts_leaves_no_run_behind(tmp_path, monkeypatch):
    start = threading.Thread.start

    def start_and_be_interrupted(thread):
        start(thread)
        time.sleep(0.2)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", start_and_be_interrupted)
    with pytest.raises(KeyboardInterrupt):
        Regressor(**TINY | {"epochs": 10**6}, config={"output": tmp_path}).fit(*line())
    assert not list(tmp_path.iterdir())


def test_the_stubs_have_the_modules_names():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def declared(body):
        targets = (
            getattr(node, "target", None) or getattr(node, "targets", [node])[0] for node in body
        )
        return public(getattr(node, "name", None) or getattr(node, "id", "_") for node in targets)

    stubs = ast.parse((TOP / "apps/python/matchstick/_native.pyi").read_text()).body
    assert declared(stubs) == public(vars(_native))
    for node in stubs:
        if isinstance(node, ast.ClassDef):
            assert declared(node.body) == public(vars(getattr(_native, node.name)))


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(TOP / "data")
    monkeypatch.chdir(tmp_path)
    for page in ("README.md", "docs/guides/python.md"):
        blocks = [
            part.split("```")[0] for part in (TOP / page).read_text().split("```python\n")[1:]
        ]
        assert blocks
        exec("".join(block for block in blocks if "torch" not in block), {})
