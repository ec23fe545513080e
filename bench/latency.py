"""Times one row through the tiny network, 16-64-64-4, on one CPU thread, beside ONNX Runtime.

Run it with build/onnx/bin/python, which scripts/test.sh makes.
"""

import json
import statistics
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from common import output_of, parser, print_header, print_row

# latency.cpp uses the same two numbers.
BURSTS = 2_001
CALLS = 50


def train_tiny(program: Path, folder: Path) -> Path:
    inputs = np.random.default_rng(0).normal(size=(1_000, 16)).astype(np.float32)
    np.save(folder / "inputs.npy", inputs)
    np.save(folder / "targets.npy", inputs[:, :4].argmax(axis=1))
    hidden = [{"type": "dense", "units": 64}, "relu"]
    config = {
        "data": {"train": {"inputs": "inputs.npy", "targets": "targets.npy"}},
        "model": {"layers": [*hidden, *hidden, "dense"]},
        "training": {"epochs": 5, "device": "cpu"},
    }
    (folder / "tiny.json").write_text(json.dumps(config))
    output_of(program, "train", folder / "tiny.json", "--output", folder / "run")
    return folder / "run"


def part_of(model: Any, nodes: list[Any]) -> Any:
    """Returns a model of these nodes alone, in which each feeds the next."""
    part = onnx.ModelProto()
    part.CopyFrom(model)
    graph = part.graph
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.node[0].input[0] = graph.input[0].name
    graph.node[-1].output[0] = graph.output[0].name
    graph.output[0].type.tensor_type.shape.dim[1].dim_param = "width"
    used = {name for node in graph.node for name in node.input}
    graph.initializer.extend(tensor for tensor in model.graph.initializer if tensor.name in used)
    return part


def runtime_microseconds(model: Any) -> float:
    """Times one row with the input and output already bound, the quickest way from Python."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    row = np.full((1, 16), 0.5, dtype=np.float32)
    out = onnxruntime.OrtValue.ortvalue_from_numpy(session.run(None, {"numeric": row})[0])
    binding = session.io_binding()
    binding.bind_cpu_input("numeric", row)
    binding.bind_ortvalue_output("probabilities", out)
    times = timeit.repeat(lambda: session.run_with_iobinding(binding), number=CALLS, repeat=BURSTS)
    return statistics.median(times) / CALLS * 1e6


def main() -> None:
    programs = parser(__doc__).parse_args().bin
    with tempfile.TemporaryDirectory() as folder:
        run = train_tiny(programs / "matchstick", Path(folder))
        output_of(programs / "matchstick", "export", run, "--output", run / "tiny.onnx")
        matrix, named = map(float, output_of(programs / "bench_latency", run).split())
        model = onnx.load(run / "tiny.onnx")
    types = [node.op_type for node in model.graph.node]
    layers = model.graph.node[types.index("Gemm") : types.index("Softmax") + 1]
    nothing = [onnx.helper.make_node("Identity", ["in"], ["out"])]
    print_header("One row", "µs")
    for title, microseconds in {
        "`Model::predict`, as a matrix": matrix,
        "`Model::predict`, by name": named,
        "ONNX Runtime, the exported file": runtime_microseconds(model),
        "ONNX Runtime, its layers alone": runtime_microseconds(part_of(model, layers)),
        "ONNX Runtime, a graph that does nothing": runtime_microseconds(part_of(model, nothing)),
    }.items():
        print_row([title, f"{microseconds:.1f}"])


if __name__ == "__main__":
    main()
