import pickle

import numpy as np
import pandas as pd
import pytest
from support import TINY, blobs, line

import matchstick
from matchstick import Classifier, DataWarning, Regressor

pytestmark = pytest.mark.filterwarnings("ignore::matchstick.DataWarning")


def test_batches_of_a_frame_teach_a_class_that_the_first_lacked():
    X, y = blobs()
    frame = pd.DataFrame({"x": X[:, 0], "colour": np.array(["red", "blue"])[np.arange(120) % 2]})
    labels = np.array(["b", "c", "a"])[y]
    model = Classifier(**TINY).partial_fit(frame[y < 2], labels[y < 2], classes=["a", "b", "c"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(frame, labels) < 0.7
    first_loss = model.recent_loss()
    for _ in range(30):
        model.partial_fit(frame[["colour", "x"]], labels)
    assert model.recent_loss() < first_loss
    assert model.score(frame, labels) > 0.95
    with pytest.raises(ValueError, match='the label "d" is not one of the model\'s 3 classes'):
        model.partial_fit(frame[:1], ["d"])


def test_one_call_takes_the_steps_of_several():
    X, y = line(128)
    whole, parts = (Regressor(**TINY).partial_fit(X, y) for _ in range(2))
    whole.partial_fit(X, y)
    for first in (0, 64):
        parts.partial_fit(X[first : first + 64], y[first : first + 64])
    assert np.array_equal(whole.predict(X), parts.predict(X))


@pytest.mark.parametrize("through", ["fit", "pickle", "file"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_it_goes_on_from_the_model_so_far(through, wrap, tmp_path):
    X, y = line()
    model = Regressor(**TINY).fit(wrap(X), y, groups=np.arange(200))
    before = model.predict(X)
    if through == "pickle":
        model = pickle.loads(pickle.dumps(model))
    elif through == "file":
        model.save(tmp_path / "model.safetensors")
        model = matchstick.load(tmp_path / "model.safetensors")
    after = model.set_params(learning_rate=1e-4).partial_fit(wrap(X), y + 10).predict(X)
    assert 0 < (after - before).mean() < 0.5


def test_it_goes_on_from_a_default_model():
    X, y = line()
    frame = pd.DataFrame(X)
    model = Regressor(epochs=15, device="cpu").fit(frame, y)
    before = model.predict(frame)
    after = model.set_params(learning_rate=1e-9).partial_fit(frame, y).predict(frame)
    np.testing.assert_allclose(after, before, atol=1e-4)  # One member alone would differ.
    after = model.set_params(learning_rate=1e-3).partial_fit(frame, y + 10).predict(frame)
    assert (after - before).mean() > 0.01


def test_weights_may_first_come_after_a_fit_on_an_array():
    X, y = line()
    weights = np.arange(200) % 2
    model = Regressor(**TINY).fit(X, y)
    for _ in range(5):
        model.partial_fit(X, np.where(weights, y, 100 - y), weights)
    assert model.score(X, y) > 0.9


def test_weights_count_or_are_refused():
    X, y = line()
    weights = np.arange(200) % 2
    model = Regressor(**TINY)
    for _ in range(20):
        model.partial_fit(X, np.where(weights, y, 100 - y), weights)
    assert model.score(X, y) > 0.9
    with pytest.raises(ValueError, match="sample_weight"):
        Regressor(**TINY).partial_fit(X, y).partial_fit(X, y, weights)


def test_a_column_that_the_first_batch_makes_useless_gives_a_warning():
    X, y = line()
    X[:, 1] = 0
    with pytest.warns(DataWarning, match="the first batch of partial_fit decides"):
        Regressor(**TINY).partial_fit(X, y)


def test_arrays_keep_their_order_after_a_batch_with_another():
    X, y = line()
    frame = pd.DataFrame(X, columns=list("abc")).assign(id=range(200))[["id", *"abc"]]
    model = Regressor(**TINY).fit(frame, y, groups=np.arange(200))
    model.partial_fit(frame[list("cab")], y).partial_fit(frame.to_numpy(), y)
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.score(frame, y) > 0.9
        for rows in (frame.to_numpy(), frame.to_numpy(object)):
            np.testing.assert_allclose(each.predict(rows), each.predict(frame), rtol=1e-6)


def test_a_model_of_arrays_takes_frames_by_position():
    X, y = line()
    model = Regressor(**TINY, ignore=[2]).fit(X, y, np.ones(200), groups=np.arange(200))
    frame = pd.DataFrame(X, columns=["target", "b", "c"])
    assert model.partial_fit(frame, y).score(frame, y) > 0.9


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_a_loaded_model_never_takes_one_column_for_another(wrap, tmp_path):
    X, y = line()
    X = X[:, ::-1]
    Regressor(**TINY, ignore=[0]).fit(wrap(X), y).save(tmp_path / "model.safetensors")
    model = matchstick.load(tmp_path / "model.safetensors")
    if wrap is np.asarray:
        with pytest.raises(ValueError, match="which columns of its array were ignored"):
            model.partial_fit(X[:, 1:], y)
    else:
        assert model.partial_fit(X[:, 1:], y).recent_loss() < 0.1
    assert model.score(X[:, 1:], y) > 0.9


def test_targets_are_found_by_name_and_may_stay_in_the_frame():
    X, y = line()
    frame = pd.DataFrame(X).assign(up=y, down=-y)
    model = Regressor(**TINY).partial_fit(frame[[0, 1, 2]], frame[["up", "down"]])
    for _ in range(20):
        model.partial_fit(frame, frame[["down", "up"]])
    assert model.score(frame, frame[["up", "down"]]) > 0.9


def test_other_targets_are_refused_and_leave_the_model_as_it_was():
    X, y = blobs()
    for model, other in ((Classifier(**TINY), y + 5), (Regressor(**TINY), np.c_[y, y])):
        before = model.fit(pd.DataFrame(X), y).predict(X)
        with pytest.raises(ValueError, match="don't suit the model so far"):
            model.partial_fit(pd.DataFrame(X), other)
        assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("threshold", [0.9, "f1"])
def test_the_threshold_stays(threshold, tmp_path):
    X, y = line()
    labels = y > 55
    model = Classifier(**TINY, threshold=threshold).fit(X, labels)
    kept = model.summary_["threshold"] if threshold == "f1" else threshold
    model.save(tmp_path / "model.safetensors")
    rows = line(5000, seed=1)[0]
    for each in (model, matchstick.load(tmp_path / "model.safetensors")):
        chances = each.partial_fit(X, labels).predict_proba(rows)[:, 1]
        assert not np.array_equal(chances > kept, chances > 0.5)
        assert np.array_equal(each.predict(rows), chances > kept)


def test_the_config_of_a_fit_serves_for_steps(tmp_path):
    X, y = line()
    Regressor(**TINY).fit(X, -y).save(tmp_path / "start.safetensors")
    config = {
        "training": {"patience": 5, "metric": "mae"},
        "model": {"weights": tmp_path / "start.safetensors", "new_outputs": True},
    }
    model = Regressor(**TINY, config=config).fit(X, y)
    assert model.set_params(learning_rate=1e-5).partial_fit(X, y).score(X, y) > 0.9


def test_a_new_setting_holds_for_the_next_steps():
    X, y = line()
    model = Regressor(**TINY | {"learning_rate": 1e-9}).partial_fit(X, y)
    model.set_params(learning_rate=0.02)
    for _ in range(20):
        model.partial_fit(X, y)
    assert model.score(X, y) > 0.9
