"""Runs a workload in JAX. An epoch is one compiled, unrolled scan, and an ensemble uses `vmap`."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from common import median_seconds
from workloads import Workload

UNROLL = 8


def epoch_seconds(workload: Workload, device: str, precision: str) -> float:
    jax.config.update("jax_platforms", device)
    operand = jnp.bfloat16 if precision == "bf16" else jnp.float32
    keys = iter(jax.random.split(jax.random.key(0), 3 + len(workload.widths)))

    def matrix(rows: int, columns: int) -> jax.Array:
        return jax.random.normal(next(keys), (rows, columns)) / jnp.sqrt(rows)

    inputs = jax.random.normal(next(keys), (workload.rows, workload.widths[0]))
    targets = inputs @ matrix(workload.widths[0], workload.widths[-1])
    classes = workload.loss == "cross_entropy"
    data = (inputs.astype(operand), targets.argmax(axis=1) if classes else targets)
    orders = jax.vmap(lambda key: jax.random.permutation(key, workload.rows))(
        jax.random.split(next(keys), workload.members)
    )
    batches = orders.reshape(workload.members, -1, workload.batch)
    network = [(matrix(a, b), jnp.zeros(b)) for a, b in itertools.pairwise(workload.widths)]
    adam = optax.adam(1e-3)

    def batch_loss(layers: Any, values: jax.Array, wanted: jax.Array) -> Any:
        for depth, (weight, bias) in enumerate(layers):
            values = jax.nn.relu(values) if depth else values
            values = values @ weight.astype(operand) + bias.astype(operand)
        measure = (
            optax.softmax_cross_entropy_with_integer_labels if classes else optax.squared_error
        )
        return measure(values.astype(jnp.float32), wanted).mean()

    def train(state: Any, data: Any, batches: jax.Array) -> Any:
        def step(state: Any, rows: jax.Array) -> tuple[Any, Any]:
            layers, moments = state
            loss, gradients = jax.value_and_grad(batch_loss)(layers, data[0][rows], data[1][rows])
            changes, moments = adam.update(gradients, moments)
            return (optax.apply_updates(layers, changes), moments), loss

        return jax.lax.scan(step, state, batches, unroll=UNROLL if device == "cuda" else 1)

    state = (network, adam.init(network))
    if workload.members == 1:
        batches, compiled = batches[0], jax.jit(train)
    else:
        state = jax.tree.map(lambda leaf: jnp.stack([leaf] * workload.members), state)
        compiled = jax.jit(jax.vmap(train, in_axes=(0, None, 0)))

    def epoch() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(compiled(state, data, batches))

    return median_seconds(epoch)
