"""Trains the same networks in Matchstick and PyTorch, from the same weights on the same batches.

It covers every layer, loss, optimizer and schedule in fp32, and fails if any tensor ends more than
1e-4 away, relative to its size. With --save it writes PyTorch's results for the test suite.
"""

import json
import math
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import output_of, parser, print_header, print_row
from plain_torch import ACTIVATIONS, Block, sequence
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

TOLERANCE = 1e-4
ROWS, BATCH, EPOCHS = 29, 8, 3  # This makes twelve steps, with a short batch in each epoch.
INPUTS, HIDDEN, OUTPUTS = 4, 5, 3

LAYERS: list[Block] = [{"type": name} for name in ACTIVATIONS] + [
    {"type": "leaky_relu", "negative_slope": 0.2},
    {"type": "sine", "frequency": 3},
    {"type": "layer_norm"},
    {
        "type": "residual",
        "layers": [{"type": "layer_norm"}, {"type": "dense", "units": HIDDEN}, {"type": "gelu"}],
    },
    {"type": "dense", "units": HIDDEN, "frozen": True},
]
ENCODINGS: list[Block] = [
    {"type": "fourier", "frequencies": 3},
    {
        "type": "hash_grid",
        "levels": 3,
        "features": 2,
        "log2_size": 7,
        "base_resolution": 2,
        "growth": 1.5,
    },
]
LOSSES: list[Block] = [
    {"type": "cross_entropy"},
    {"type": "binary_cross_entropy"},
    {"type": "mse"},
    {"type": "mae"},
    {"type": "huber", "delta": 0.5},
    {"type": "custom_error", "threshold": 0.4, "false_off_scale": 2, "false_on_scale": 3},
    {"type": "cross_entropy", "label_smoothing": 0.2},
    {"type": "poisson"},
    {"type": "relative_mse", "epsilon": 0.5},
    {"type": "quantile", "quantiles": [0.2, 0.9]},
]
OPTIMIZERS: list[Block] = [
    {"type": "sgd", "learning_rate": 0.1},
    {"type": "sgd", "learning_rate": 0.05, "momentum": 0.9, "weight_decay": 0.01},
    {"type": "sgd", "learning_rate": 0.05, "momentum": 0.9, "nesterov": True},
    {"type": "adam", "learning_rate": 0.01},
    {"type": "adam", "learning_rate": 0.01, "beta1": 0.8, "beta2": 0.9, "weight_decay": 0.1},
    {"type": "adamw", "learning_rate": 0.01},
    {"type": "adamw", "learning_rate": 0.01, "weight_decay": 0.5, "decay_biases": False},
    {"type": "sgd", "learning_rate": 0.1, "weight_decay": 0.1, "clip_value": 0.05},
    {"type": "adam", "learning_rate": 0.01, "clip_value": 0.05},
    {"type": "sgd", "learning_rate": 0.1, "clip_norm": 0.5},
    {"type": "adamw", "learning_rate": 0.01, "clip_norm": 0.5, "clip_value": 0.1},
]
SCHEDULES: list[Block] = [
    {"type": "cosine"},
    {"type": "cosine", "warmup_steps": 3},
    {"type": "step", "step_size": 1, "gamma": 0.5},
]


@dataclass
class Case:
    layer: Block = field(default_factory=lambda: {"type": "tanh"})
    encoding: Block | None = None
    loss: Block = field(default_factory=lambda: LOSSES[0])
    optimizer: Block = field(default_factory=lambda: OPTIMIZERS[3])
    schedule: Block = field(default_factory=lambda: {"type": "constant"})
    class_weights: tuple[float, ...] = ()

    @property
    def task(self) -> str:
        tasks = {"cross_entropy": "classification", "binary_cross_entropy": "multilabel"}
        return (tasks | {"custom_error": "multilabel"}).get(self.loss["type"], "regression")

    @property
    def targets(self) -> str:
        return "counts" if self.loss["type"] == "poisson" else self.task

    def layers(self) -> list[Block]:
        outputs = OUTPUTS * len(self.loss.get("quantiles", [0.5]))
        layers = [
            {"type": "dense", "units": HIDDEN},
            self.layer,
            {"type": "dense", "units": outputs},
        ]
        return [self.encoding, *layers] if self.encoding else layers

    def config(self, weights: str) -> Block:
        ending = [{"type": "softsign_sigmoid"}] if self.loss["type"] == "custom_error" else []
        data: Block = {"task": self.task, "preprocess": "none", "validation": 0}
        data["train"] = {"inputs": "inputs.npy", "targets": f"{self.targets}.npy"}
        if self.class_weights:
            data["class_weights"] = dict(enumerate(self.class_weights))
        return {
            "data": data,
            "model": {"layers": self.layers() + ending, "weights": weights},
            "loss": self.loss,
            "optimizer": self.optimizer,
            "schedule": self.schedule,
            "training": {
                "epochs": EPOCHS,
                "batch_size": BATCH,
                "shuffle": False,
                "precision": "fp32",
            },
        }


def torch_loss(loss: Block, outputs: Tensor, targets: Tensor, row_weights: Tensor) -> Tensor:
    if loss["type"] == "cross_entropy":
        smoothing = loss.get("label_smoothing", 0.0)
        rows = functional.cross_entropy(
            outputs, targets, reduction="none", label_smoothing=smoothing
        )
        return (rows * row_weights).mean()
    if loss["type"] == "huber":
        return functional.huber_loss(outputs, targets, delta=loss["delta"])
    if loss["type"] == "custom_error":
        v, threshold = ACTIVATIONS["softsign_sigmoid"](outputs), loss["threshold"]
        on = (1 - v) * torch.where(v < threshold, loss["false_off_scale"], 1)
        off = v * v * torch.where(v > threshold, loss["false_on_scale"], 1)
        return torch.where(targets > threshold, on, off).mean()
    if loss["type"] == "relative_mse":
        relative: Tensor = (outputs - targets) ** 2 / (targets**2 + loss["epsilon"])
        return relative.mean()
    if loss["type"] == "quantile":
        levels = torch.tensor(loss["quantiles"])
        excess = targets[:, :, None] - outputs.reshape(*targets.shape, len(levels))
        return torch.maximum(levels * excess, (levels - 1) * excess).mean()
    plain: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
        "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
        "mse": functional.mse_loss,
        "mae": functional.l1_loss,
        "poisson": functional.poisson_nll_loss,
    }
    return plain[loss["type"]](outputs, targets)


def torch_optimizer(block: Block, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
    """Passes on only the keys that the block has, so that the defaults are compared too."""
    options = {key: value for key, value in block.items() if not key.startswith("clip")}
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
    options["lr"] = options.pop("learning_rate")
    if "beta1" in options:
        options["betas"] = (options.pop("beta1"), options.pop("beta2"))
    groups: list[Block] = [{"params": [w for w in weights if w.ndim == n]} for n in (1, 2)]
    if not options.pop("decay_biases", True):
        groups[0]["weight_decay"] = 0
    optimizer: torch.optim.Optimizer = kind[options.pop("type")](groups, **options)
    return optimizer


def torch_schedule(block: Block, optimizer: torch.optim.Optimizer) -> Any:
    schedules = torch.optim.lr_scheduler
    per_epoch = math.ceil(ROWS / BATCH)
    if block["type"] != "cosine":
        epochs = block.get("step_size", EPOCHS)
        return schedules.StepLR(optimizer, epochs * per_epoch, block.get("gamma", 1))
    warmup = block.get("warmup_steps", 0)
    cosine = schedules.CosineAnnealingLR(optimizer, EPOCHS * per_epoch - warmup)
    if not warmup:
        return cosine
    rise = schedules.LinearLR(optimizer, 1 / warmup, total_iters=warmup - 1)
    return schedules.SequentialLR(optimizer, [rise, cosine], [warmup])


def train_torch(case: Case, network: nn.Module, inputs: Tensor, targets: Tensor) -> None:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch_optimizer(case.optimizer, weights)
    schedule = torch_schedule(case.schedule, optimizer)
    rows = torch.tensor(case.class_weights)[targets] if case.class_weights else torch.ones(ROWS)
    batches = [each.split(BATCH) for each in (inputs, targets, rows / rows.mean())]
    for _ in range(EPOCHS):
        for x, y, row_weights in zip(*batches, strict=True):
            optimizer.zero_grad()
            torch_loss(case.loss, network(x), y, row_weights).backward()
            nn.utils.clip_grad_norm_(weights, case.optimizer.get("clip_norm", math.inf))
            nn.utils.clip_grad_value_(weights, case.optimizer.get("clip_value", math.inf))
            optimizer.step()
            schedule.step()


def train_matchstick(config: Block, folder: Path, program: Path, device: str) -> dict[str, Tensor]:
    (folder / "case.json").write_text(json.dumps(config))
    flags = ["--device", device, "--output", folder / "run", "--overwrite", "--json"]
    output_of(program, "train", folder / "case.json", *flags)
    return dict(load_file(folder / "run" / "model.safetensors"))


def all_cases() -> list[Case]:
    cases = [Case(layer=layer) for layer in LAYERS]
    cases += [Case(encoding=encoding) for encoding in ENCODINGS]
    cases += [Case(loss=loss, optimizer=OPTIMIZERS[0]) for loss in LOSSES]
    cases += [Case(layer={"type": "relu"}, loss=LOSSES[2], optimizer=each) for each in OPTIMIZERS]
    cases += [Case(schedule=schedule) for schedule in SCHEDULES]
    return [*cases, Case(optimizer=OPTIMIZERS[0], class_weights=(1, 5, 0.5))]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--device", default="auto")
    options.add_argument("--save", type=Path, help="a folder for the data and PyTorch's results")
    arguments = options.parse_args()

    torch.manual_seed(0)
    inputs, values = torch.randn(ROWS, INPUTS), torch.randn(ROWS, OUTPUTS)
    targets = {
        "classification": values.argmax(dim=1),
        "multilabel": (values > 0).float(),
        "regression": values,
        "counts": (2 * values).abs().floor(),
    }

    results, worst = [], 0.0
    print_header("Layer", "Loss", "Optimizer", "Schedule", "Worst relative error")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        places = list(filter(None, [folder, arguments.save]))
        for place in places:
            for stem, array in {"inputs": inputs, **targets}.items():
                np.save(place / f"{stem}.npy", array.numpy())
        for case in all_cases():
            torch.manual_seed(0)
            network = sequence(case.layers(), inputs)
            # Networks of one shape start from one file.
            count = sum(tensor.numel() for tensor in network.state_dict().values())
            config = case.config(weights=f"start-{count}.safetensors")
            for place in places:
                save_file(network.state_dict(), place / config["model"]["weights"])
            train_torch(case, network, inputs, targets[case.targets])
            theirs = {f"layers.{key}": tensor for key, tensor in network.state_dict().items()}
            ours = train_matchstick(config, folder, arguments.bin / "matchstick", arguments.device)
            error = max(float((ours[key] - t).norm() / t.norm()) for key, t in theirs.items())
            worst = max(worst, error)
            blocks = [
                " ".join(map(str, b.values())) for b in (case.loss, case.optimizer, case.schedule)
            ]
            print_row([(case.encoding or case.layer)["type"], *blocks, f"{error:.1e}"])
            first = next(key for key in theirs if key.endswith("weight"))
            rounded = [float(f"{value:.8g}") for value in theirs[first].flatten()]
            results.append(json.dumps({"config": config, "tensor": first, "values": rounded}))
    if arguments.save:
        (arguments.save / "results.json").write_text("[\n" + ",\n".join(results) + "\n]\n")
    print(f"worst: {worst:.1e} against PyTorch {torch.__version__}")
    sys.exit(0 if worst <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
