"""Writes the fuzz targets' first inputs, with a folder for each, into the folder that is named."""

import gzip
import json
import struct
import sys
from pathlib import Path

TOP = Path(__file__).parents[2]


def configs() -> list[bytes]:
    data = {
        "train": {"path": "t.csv", "header": True, "skip_rows": [2, -1], "missing": ["?", 9]},
        "validation": {"inputs": "x.npy", "targets": "y.npy"},
        "target": ["y", 1],
        "ignore": ["id"],
        "categorical": [2],
        "label_map": {"a": "b"},
        "class_weights": {"b": 2},
        "positive_class": "b",
        "weight": "w",
        "delimiter": ";",
        "decimal": ",",
    }
    changes = b"\0model.layers[0].units=3\0optimizer.type=sgd\0data.label_map.1=x"
    examples = [file.read_bytes() for file in TOP.glob("configs/*.json")]
    return [json.dumps({"data": data}).encode(), *examples, *(text + changes for text in examples)]


def cells() -> list[bytes]:
    amounts = ["US$1,200.50", "(0.10)", "−1.234,5 €", "21.5°C", "$ -", "36 months", "1e-3%"]
    dates = ["Wed, 31st Sept. 2024 9:30:15.5 PM +01:00", "01/02/03", "2024M01", "24:00 UTC"]
    return [text.encode() for text in amounts + dates]


def idx_arrays() -> list[bytes]:
    sizes = {0x08: 1, 0x09: 1, 0x0B: 2, 0x0C: 4, 0x0D: 4, 0x0E: 8}
    return [
        struct.pack(">2x2B3I", kind, 3, 2, 1, 3) + bytes(range(6 * size))
        for kind, size in sizes.items()
    ]


def npy_arrays() -> list[bytes]:
    arrays = []
    for kind in [
        "|b1",
        "|u1",
        "|i1",
        "<u2",
        ">i2",
        "<u4",
        ">i4",
        "<u8",
        "<i8",
        "<f2",
        "<f4",
        ">f8",
    ]:
        for fortran in [False, True]:
            header = repr({"descr": kind, "fortran_order": fortran, "shape": (2, 1, 3)}).ljust(70)
            start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header))
            arrays.append(start + header.encode() + bytes(range(6 * int(kind[2]))))
    return arrays


def models() -> list[bytes]:
    files = [file.read_bytes() for file in TOP.glob("tests/fixtures/**/*.safetensors")]
    descriptions = []
    for file in files:
        (length,) = struct.unpack_from("<Q", file)
        metadata = json.loads(file[8 : 8 + length]).get("__metadata__", {})
        if "layers" in metadata:
            keys = ["layers", "loss", "preprocessing", "labels"]
            descriptions.append(json.dumps({key: json.loads(metadata[key]) for key in keys}))
    return files + [text.encode() for text in descriptions]


def tables() -> list[bytes]:
    penguins = "".join((TOP / "data/penguins.csv").read_text().splitlines(keepends=True)[::25])
    texts = [
        penguins,
        penguins.replace(",", ";").replace(".", ","),
        penguins.replace(",", " "),
        'y,when,note\r\nyes,2024-01-31,"a ""b""\nc"\r\nno,2024-02-01T10:00:00Z,é\r\nno,,NA\r\n',
        'y\tx\n1.5\t"1,234.5"\n-2e3\t12%\n3\t7\nTotal\t9\n',
        "sep=;\n# a\nList;;\n;;\ny;x;x\nEUR;kg;\n1,5 €;(2);a\ny;x;x\n−2 €;None;b\n\nSource: us\n",
        "y,2019,2020\n---,---,---\n$1,1/2/24 3:04 PM,NA\n$ -,13/2/24,EU\nAverage,,\n(2 rows)\n",
        '"y" "x"\n"a" 1 31-Jan-24\n"b" 2 "Feb 2024\n"c" 3 09:30"\n',
    ]
    files = [text.encode() for text in texts]
    files += [texts[3].encode("utf-16"), gzip.compress(files[3], mtime=0), npy_arrays()[2]]
    return [bytes([choice]) + file for choice in range(9) for file in files]


makers = {
    "config": configs,
    "cell": cells,
    "idx": idx_arrays,
    "npy": npy_arrays,
    "safetensors": models,
    "table": tables,
}
for reader, make in makers.items():
    folder = Path(sys.argv[1], reader)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(make()):
        (folder / f"seed-{number}").write_bytes(seed)
