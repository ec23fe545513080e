"""Tensors on a GPU. With MATCHSTICK_REQUIRE_GPU=1, a missing GPU or library fails these tests."""

import importlib.util
import os

import numpy as np
import pytest
from support import TINY, TOP, blobs, line

from matchstick import Classifier, Regressor, _native

pytestmark = pytest.mark.filterwarnings("ignore::matchstick.DataWarning")
ON_GPU = TINY | {"device": "cuda"}


class Torch:
    def __init__(self, torch):
        self.module = torch
        self.tensor = torch.Tensor

    def put(self, array):
        return self.module.as_tensor(array, device="cuda")

    def get(self, tensor):
        return tensor.cpu().numpy()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def keep_busy(self):
        self.module.cuda._sleep(200_000_000)

    def is_busy(self):
        return not self.module.cuda.current_stream().query()

    def wait(self):
        self.module.cuda.synchronize()


class CuPy:
    def __init__(self, cupy):
        self.module = cupy
        self.tensor = cupy.ndarray
        self.put = cupy.asarray
        self.get = cupy.asnumpy
        self.spin = cupy.RawKernel(
            'extern "C" __global__ void spin() {'
            "for (auto start = clock64(); clock64() - start < 200000000;) {} }",
            "spin",
        )

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def keep_busy(self):
        self.spin((1,), (1,), ())

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done

    def wait(self):
        self.module.cuda.Device().synchronize()


def need(name):
    if _native.gpu_count() == 0 or importlib.util.find_spec(name) is None:
        give_up = pytest.fail if os.environ.get("MATCHSTICK_REQUIRE_GPU") == "1" else pytest.skip
        give_up(f"there is no GPU, or no {name}")
    return importlib.import_module(name)


@pytest.fixture(params=["torch", "cupy"])
def gpu(request):
    return (Torch if request.param == "torch" else CuPy)(need(request.param))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predictions_stay_on_the_gpu_and_match_the_cpus(gpu, dtype):
    X, y = blobs()
    model = Classifier(**ON_GPU, ignore=[2]).fit(gpu.put(X), gpu.put(10 - y))
    probabilities = model.predict_proba(gpu.put(X.astype(dtype)))
    assert isinstance(probabilities, gpu.tensor)
    assert gpu.get(probabilities).dtype == dtype
    np.testing.assert_allclose(gpu.get(probabilities), model.predict_proba(X), atol=1e-5)
    assert np.array_equal(gpu.get(model.predict(gpu.put(X))), model.predict(X))


def test_a_threshold_and_strides_hold_on_the_gpu(gpu):
    X, y = line()
    model = Classifier(**TINY, threshold=0.9).fit(X, y > 50)
    transposed = gpu.put(X.T.copy()).T
    assert np.array_equal(gpu.get(model.predict(transposed[::2])), model.predict(X[::2]))


def test_a_prediction_takes_its_turn_in_the_current_stream_without_waiting(gpu):
    X, y = line()
    model = Regressor(**TINY).fit(X, y)
    source, rows = gpu.put(X), gpu.put(np.zeros_like(X))
    with gpu.new_stream():
        for _ in range(2):  # The first round loads the kernels and fills the allocator's cache.
            rows[...] = 0
            gpu.wait()
            gpu.keep_busy()
            rows[...] = source
            doubled = model.predict(rows) * 2
            rows[...] = 0
            was_busy = gpu.is_busy()
            result = gpu.get(doubled)
            del doubled
    assert was_busy
    np.testing.assert_allclose(result, 2 * model.predict(X), rtol=1e-5)


def test_steps_take_their_turn_in_the_current_stream(gpu):
    X, y = blobs()
    source, labels = gpu.put(X.astype(np.float32)), gpu.put(y)

    def train(keeps_busy):
        model = Classifier(**TINY).partial_fit(source, labels, classes=[0, 1, 2])
        rows = source * 0
        gpu.wait()
        with gpu.new_stream():
            if keeps_busy:
                gpu.keep_busy()
            for _ in range(30):
                rows[...] = source
                model.partial_fit(rows, labels)
                rows[...] = 0
            return model.predict_proba(X)

    probabilities = train(keeps_busy=True)
    assert (probabilities.argmax(1) == y).mean() > 0.9
    assert np.array_equal(probabilities, train(keeps_busy=False))


def test_bad_tensors_are_refused(gpu):
    X, y = blobs()
    model = Classifier(**TINY).fit(X, y)
    with pytest.raises(ValueError, match="float32 or float64"):
        model.predict_proba(gpu.put(X.astype(np.float16)))
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict_proba(gpu.put(X[:, :3].copy()))
    with pytest.raises(ValueError, match="a row that the model can't take"):
        model.predict(gpu.put(X * np.inf))
    with pytest.raises(ValueError, match="not preprocessed"):
        model.partial_fit(gpu.put(X), gpu.put(y))


def test_a_recorded_graph_reads_and_writes_the_tensors_own_memory():
    torch = need("torch")
    X, y = line()
    model = Regressor(**TINY).fit(X, y)
    rows = torch.zeros(X.shape, device="cuda", requires_grad=True)
    model.predict(rows)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = model.predict(rows)
    rows.detach().copy_(torch.as_tensor(X))
    graph.replay()
    np.testing.assert_allclose(out.cpu(), model.predict(X), rtol=1e-5)


def test_the_guides_example_runs():
    need("torch")
    parts = (TOP / "docs" / "guides" / "python.md").read_text().split("```python\n")[1:]
    (block,) = (code for part in parts if "torch" in (code := part.split("```")[0]))
    names = {"Regressor": Regressor}
    exec(block, names)
    assert (names["predicted"] - names["y"]).abs().mean() < 0.1
