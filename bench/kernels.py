"""Measures the bandwidth of GPU operations beside PyTorch and a device-to-device copy."""

import functools
from collections.abc import Callable

import torch
from common import median_seconds, output_of, parser, print_header, print_row

SIDE = 16_384
REPEATS = 20


def torch_seconds(operation: Callable[[], object]) -> float:
    def work() -> None:
        for _ in range(REPEATS):
            operation()
        torch.cuda.synchronize()

    return median_seconds(work) / REPEATS


def custom_error(v: torch.Tensor, ideal: torch.Tensor) -> torch.Tensor:
    on = (1 - v) * torch.where(v < 0.5, 2.0, 1.0)
    off = v * v * torch.where(v > 0.5, 3.0, 1.0)
    return torch.where(ideal > 0.5, on, off)


def main() -> None:
    arguments = parser(__doc__).parse_args()
    lines = output_of(arguments.bin / "bench_bandwidth", SIDE, REPEATS).splitlines()
    ours = {name: float(seconds) for name, seconds in map(str.split, lines)}

    a, b, out = (torch.rand(SIDE, SIDE, device="cuda") * 4 - 2 for _ in range(3))
    v = torch.rand(SIDE, device="cuda")
    # Each entry has the number of matrices that are read or written, and PyTorch's form. PyTorch
    # has no kernel for two of the formulas, so torch.compile makes one for each.
    operations: dict[str, tuple[int, Callable[[], object]]] = {
        "copy": (2, lambda: out.copy_(a)),
        "add": (3, lambda: torch.add(a, b, out=out)),
        "relu": (2, a.relu),
        "softsign_sigmoid": (
            2,
            functools.partial(torch.compile(lambda x: 0.5 - 0.5 * x / (1 + x.abs())), a),
        ),
        "swish": (2, lambda: torch.nn.functional.silu(a)),
        "custom_error": (3, functools.partial(torch.compile(custom_error), a, b)),
        "transpose": (2, lambda: out.copy_(a.T)),
        "add_transposed": (3, lambda: torch.add(a, b.T, out=out)),
        "softmax": (2, lambda: a.softmax(dim=1)),
        "matvec": (1, lambda: a @ v),
        "matvec_transposed": (1, lambda: a.T @ v),
    }
    gigabytes = a.nbytes / 1e9
    copy_rate = 2 * gigabytes / ours["copy"]
    print_header("Operation", "Matchstick, GB/s", "Share of the copy", "PyTorch, GB/s")
    for name, (matrices, operation) in operations.items():
        rate = matrices * gigabytes / ours[name]
        theirs = matrices * gigabytes / torch_seconds(operation)
        print_row([name, f"{rate:,.0f}", f"{rate / copy_rate:.1%}", f"{theirs:,.0f}"])


if __name__ == "__main__":
    main()
