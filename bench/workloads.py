"""The benchmark networks: biases and Adam, on random inputs with a learnable target."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    widths: tuple[int, ...]
    batch: int
    loss: str
    steps: int  # in an epoch
    epochs: int = 40  # of Matchstick's run
    hidden: tuple[object, ...] = ("relu",)  # the layers after each hidden one; peers have only this
    members: int = 1  # that train at once, each with its own seed and order

    @property
    def rows(self) -> int:
        return self.batch * self.steps

    def shortened(self) -> "Workload":
        """Fewer steps, so that a CPU takes seconds."""
        return replace(self, steps=max(1, self.steps // 4), epochs=6)


WORKLOADS = {
    "tiny": Workload((16, 64, 64, 4), 256, "cross_entropy", 512),
    "tabular": Workload((54, 256, 256, 7), 256, "cross_entropy", 512),
    "image": Workload((784, 256, 128, 10), 128, "cross_entropy", 448),
    "field": Workload((32, 64, 64, 64, 64, 3), 262_144, "mse", 16),
    "wide": Workload((1024, 4096, 4096, 4096, 1024), 8192, "mse", 16, epochs=12),
}

ENSEMBLES = {f"{name}-x128": replace(WORKLOADS[name], members=128) for name in ("tiny", "tabular")}

# Shapes that nothing was tuned for, which only Matchstick's two engines run.
SWISH_AND_DROPOUT = ("swish", {"type": "dropout", "rate": 0.1})
OTHERS = {
    "odd": Workload((100, 300, 200, 26), 100, "cross_entropy", 512, hidden=SWISH_AND_DROPOUT),
    "deep": Workload((1000, 256, 256, 256, 2), 256, "cross_entropy", 256),
}
