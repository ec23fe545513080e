"""Times a training step in Matchstick, PyTorch and JAX, and prints a table of ratios."""

import importlib
import os

from common import output_of, parser, print_header, print_row
from workloads import WORKLOADS

PEERS = {"torch": "PyTorch", "jax": "JAX"}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    options.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = options.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    device = arguments.device
    precisions = ["bf16", "tf32"] if device == "cuda" else ["fp32"]

    titles = [f"Matchstick, {precision}" for precision in precisions]
    for peer in arguments.peers:
        titles += [PEERS[peer], f"{PEERS[peer]} / Matchstick"]
    print_header("µs a step", *titles)
    for name in arguments.workloads:
        workload = WORKLOADS[name] if device == "cuda" else WORKLOADS[name].shortened()
        shape = [workload.loss, workload.rows, workload.batch, *workload.widths]
        program = arguments.bin / "bench_step_time"
        ours = [float(output_of(program, device, precision, *shape)) for precision in precisions]
        cells = [f"{time:,.1f}" for time in ours]
        for peer in arguments.peers:
            measure = importlib.import_module(f"peer_{peer}").epoch_seconds
            seconds, best = min((measure(workload, device, each), each) for each in precisions)
            theirs = 1e6 * seconds / workload.steps
            cells += [f"{theirs:,.1f} ({best})", f"{theirs / ours[0]:.2f}×"]
        print_row([name, *cells])


if __name__ == "__main__":
    main()
