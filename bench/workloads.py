"""The benchmark networks. They have biases, and train with Adam on random inputs."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    """A network and its data.

    `steps` is the length of an epoch, and `epochs` is how long Matchstick trains. The layers in
    `hidden` follow each hidden dense layer; the peers support only the default. All of the
    `members` train at once, each with its own seed and shuffle.
    """

    widths: tuple[int, ...]
    batch: int
    loss: str
    steps: int
    epochs: int = 40
    hidden: tuple[object, ...] = ("relu",)
    members: int = 1

    @property
    def rows(self) -> int:
        return self.batch * self.steps

    def shortened(self) -> "Workload":
        """Returns the workload with fewer steps, so that a CPU takes only seconds."""
        return replace(self, steps=max(1, self.steps // 4), epochs=6)


WORKLOADS = {
    "tiny": Workload((16, 64, 64, 4), 256, "cross_entropy", 512),
    "tabular": Workload((54, 256, 256, 7), 256, "cross_entropy", 512),
    "image": Workload((784, 256, 128, 10), 128, "cross_entropy", 448),
    "field": Workload((32, 64, 64, 64, 64, 3), 262_144, "mse", 16),
    "wide": Workload((1024, 4096, 4096, 4096, 1024), 8192, "mse", 16, epochs=12),
}

ENSEMBLES = {f"{name}-x128": replace(WORKLOADS[name], members=128) for name in ("tiny", "tabular")}

# Nothing was tuned for these shapes. Only Matchstick's two engines run them.
SWISH_AND_DROPOUT = ("swish", {"type": "dropout", "rate": 0.1})
OTHERS = {
    "odd": Workload((100, 300, 200, 26), 100, "cross_entropy", 512, hidden=SWISH_AND_DROPOUT),
    "deep": Workload((1000, 256, 256, 256, 2), 256, "cross_entropy", 256),
}
