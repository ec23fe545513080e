"""Times a step with its data on the GPU, and with its data streamed from the host."""

import tempfile
from pathlib import Path

import torch
from common import median_seconds, parser, print_header, print_row, train
from training import write_config
from workloads import WORKLOADS


def copy_rate() -> float:
    """Returns the bytes a second that a copy moves from pinned memory to the GPU."""
    pinned = torch.ones(1 << 28, dtype=torch.uint8, pin_memory=True)
    return (1 << 28) / median_seconds(pinned.cuda)


def main() -> None:
    program = parser(__doc__).parse_args().bin / "matchstick"
    print_header("", "Resident, µs a step", "Streamed", "Share of the speed", "Rows streamed, GB/s")
    for name in ("wide", "tabular"):
        workload = WORKLOADS[name]
        with tempfile.TemporaryDirectory() as folder:
            config = write_config(workload, Path(folder))
            runs = [
                train(program, config, device="cuda", precision="bf16", device_memory=cap)
                for cap in ("null", 0)
            ]
        if runs[0]["train"] != runs[1]["train"]:
            raise SystemExit(f"streaming changed the result of {name}")
        resident, streamed = (run["train_seconds"] / run["steps"] for run in runs)
        targets = 1 if workload.loss == "cross_entropy" else workload.widths[-1]
        rate = 4 * workload.batch * (workload.widths[0] + targets) / streamed
        times = [f"{1e6 * seconds:,.1f}" for seconds in (resident, streamed)]
        print_row([name, *times, f"{resident / streamed:.0%}", f"{rate / 1e9:.1f}"])
    print(f"A plain copy from pinned memory: {copy_rate() / 1e9:.1f} GB/s")


if __name__ == "__main__":
    main()
