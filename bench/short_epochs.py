"""Times 2,000 epochs of one step each on the penguins, with validation after every one."""

import json
import statistics
import tempfile
from pathlib import Path

from common import ROOT, parser, print_header, print_row, train

HIDDEN = [{"type": "dense", "units": 256}, "relu", {"type": "dropout", "rate": 0.15}]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--device", default="cuda")
    arguments = options.parse_args()
    print_header("Members", "Seconds of training")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        settings = {
            "data": {"train": str(ROOT / "data" / "penguins.csv"), "target": "species"},
            "model": {"layers": [*HIDDEN * 3, "dense"]},
            "training": {"epochs": 2000, "batch_size": 512, "device": arguments.device},
        }
        config.write_text(json.dumps(settings))
        for members in (1, 8):
            runs = [train(arguments.bin / "matchstick", config, ensemble=members) for _ in range(3)]
            print_row([members, f"{statistics.median(run['train_seconds'] for run in runs):.3f}"])


if __name__ == "__main__":
    main()
