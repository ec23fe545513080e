"""Runs a workload in PyTorch, as fast as we know how to make it."""

import itertools
import os
from collections.abc import Callable

import torch
from common import median_seconds
from torch import nn
from workloads import Workload

STEPS_PER_GRAPH = 8
Step = Callable[[torch.Tensor], None]


def make_step(workload: Workload, device: str, precision: str) -> Step:
    """Returns a function that trains on the rows with the given indices."""
    torch.manual_seed(0)
    torch.compiler.reset()
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    first, last = workload.widths[0], workload.widths[-1]
    inputs = torch.randn(workload.rows, first, device=device)
    targets = inputs @ torch.randn(first, last, device=device) / first**0.5
    criterion: nn.Module = nn.MSELoss()
    if workload.loss == "cross_entropy":
        targets, criterion = targets.argmax(dim=1), nn.CrossEntropyLoss()
    low = precision == "bf16"
    if low:
        inputs = inputs.bfloat16()

    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(workload.widths):
        layers += [nn.Linear(before, after), nn.ReLU()]
    network = nn.Sequential(*layers[:-1]).to(device)
    gpu = device != "cpu"
    adam = torch.optim.Adam(network.parameters(), fused=True, capturable=gpu)

    def batch_loss(rows: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=low, cache_enabled=False):
            outputs = network(inputs[rows])
        loss: torch.Tensor = criterion(outputs.float(), targets[rows])
        return loss

    chosen = torch.compile(batch_loss) if gpu else batch_loss

    def step(rows: torch.Tensor) -> None:
        adam.zero_grad()
        chosen(rows).backward()
        adam.step()

    return step


def gpu_seconds(workload: Workload, precision: str) -> float:
    """Times an epoch of the compiled network, with several steps in each CUDA graph."""
    step = make_step(workload, "cuda", precision)
    groups = torch.randperm(workload.rows, device="cuda").view(-1, STEPS_PER_GRAPH, workload.batch)
    current = groups[0].clone()
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for rows in current:
            step(rows)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        for rows in current:
            step(rows)

    def epoch() -> None:
        for group in groups:
            current.copy_(group)
            graph.replay()
        torch.cuda.synchronize()

    return median_seconds(epoch)


def cpu_seconds(workload: Workload, precision: str) -> float:
    """Times an epoch in eager mode with fused Adam, at the best number of threads."""
    batches = torch.randperm(workload.rows).view(-1, workload.batch)

    def seconds_with(threads: int) -> float:
        torch.set_num_threads(threads)
        step = make_step(workload, "cpu", precision)
        return median_seconds(lambda: [step(rows) for rows in batches])

    cores = len(os.sched_getaffinity(0))
    return min(map(seconds_with, {min(2**i, cores) for i in range(cores.bit_length() + 1)}))


def epoch_seconds(workload: Workload, device: str, precision: str) -> float:
    return (cpu_seconds if device == "cpu" else gpu_seconds)(workload, precision)
