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
    assert model.set_params(learning_rate=1e-5).partial_fit(frame, y).score(frame, y) > 0.5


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
