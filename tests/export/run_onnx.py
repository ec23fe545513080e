"""Checks each NAME.onnx, and runs it on NAME.rows into NAME.out, as run_header.hpp does."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def run(name: str) -> None:
    lines = Path(f"{name}.rows").read_text(encoding="utf-8").split("\x1e")[:-1]
    header, *rows = (line.split("\x1f") for line in lines)
    onnx.checker.check_model(f"{name}.onnx", full_check=True)
    session = onnxruntime.InferenceSession(f"{name}.onnx")
    metadata = session.get_modelmeta().custom_metadata_map

    def cells(key: str) -> list[list[str]]:
        return [[row[header.index(column)] for column in json.loads(metadata[key])] for row in rows]

    numbers = [[float(cell or "nan") for cell in row] for row in cells("numeric")]
    wide = session.get_inputs()[0].type == "tensor(double)"
    feed = {"numeric": np.array(numbers, dtype=np.float64 if wide else np.float32)}
    if json.loads(metadata["categorical"]):
        feed["categorical"] = np.array(cells("categorical"), dtype=object)
    values, *labels = (output.ravel().tolist() for output in session.run(None, feed))
    if labels:
        Path(f"{name}.labels").write_text("".join(f"{label} " for label in labels[0]))
    fields = ["\x1f".join(json.loads(metadata["outputs"])), " ".join(map(repr, values))]
    Path(f"{name}.out").write_text("\x1f\x1e".join(fields), encoding="utf-8")


def main() -> None:
    for name in sys.argv[1:]:
        run(name)


if __name__ == "__main__":
    main()
