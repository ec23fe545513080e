"""Prints the example configs' test scores in each precision, over several seeds, on the GPU."""

import json
import statistics
import tempfile

from common import ROOT, output_of, parser, print_header, print_row

SEEDS = 5
PRECISIONS = ["fp32", "tf32", "bf16"]
CONFIGS = {"digits": "accuracy", "fashion-mnist": "accuracy", "diabetes": "rmse"}


def main() -> None:
    program = parser(__doc__).parse_args().bin / "matchstick"

    def score(config: str, precision: str, seed: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--json", "--device=cuda", f"--output={folder}"]
            flags += [f"--set=training.precision={precision}", f"--set=training.seed={seed}"]
            summary = output_of(program, "train", ROOT / "configs" / f"{config}.json", *flags)
        return float(json.loads(summary)["test"][CONFIGS[config]])

    print_header("Mean ± deviation", *PRECISIONS)
    for config, measure in CONFIGS.items():
        runs = [[score(config, each, seed) for seed in range(SEEDS)] for each in PRECISIONS]
        cells = [f"{statistics.mean(run):.4g} ± {statistics.stdev(run):.2g}" for run in runs]
        print_row([f"{config}, {measure}", *cells])


if __name__ == "__main__":
    main()
