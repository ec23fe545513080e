"""Makes configs, and runs a trainer without blocking Ctrl-C."""

import json
import os
import sys
from collections.abc import Mapping, Set
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from matchstick import _native
from matchstick._frames import Samples


def _plain(value: Any) -> Any:
    """Turns what JSON doesn't know, such as a NumPy number or a path, into what it does."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Set | range):
        return sorted(value, key=str) if isinstance(value, Set) else list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"a setting can't be {value!r}; use numbers, text, lists and dicts")


def make_config(config: Mapping[str, Any] | None, changes: Mapping[str, Any]) -> _native.Config:
    """Checks a config with its keys changed. A change to None is left out."""
    texts = [(k, json.dumps(v, default=_plain)) for k, v in changes.items() if v is not None]
    return _native.Config(json.dumps(config or {}, default=_plain), texts)


def column_keys(samples: Samples) -> dict[str, Any]:
    return {
        "data.target": samples.targets,
        "data.weight": samples.weight,
        "data.group": samples.group,
    }


def parsed_cell(text: str) -> Any:
    """A cell of the leaderboard as a number, a list or the like, if it is one."""
    try:
        return json.loads(text or "null")
    except ValueError:
        return text


def _status(monitor: _native.Monitor) -> str:
    if (latest := monitor.latest_epoch()) is None:
        return ""
    progress, epoch, loss, validation_loss = latest
    status = f"{progress:4.0%}  epoch {epoch}  loss {loss:.4g}"
    return status if validation_loss is None else f"{status}  validation {validation_loss:.4g}"


def run(
    trainer: _native.Trainer, existing_run: _native.ExistingRun, verbose: bool
) -> tuple[str, list[list[str]]]:
    """Trains on another thread, since only a thread that is in Python can notice a signal."""
    monitor = _native.Monitor()
    shown = ""
    with ThreadPoolExecutor(1, "matchstick") as pool:
        # The pool would not wait for a thread whose start Ctrl-C interrupts, so the thread starts
        # before it has a run that must save its checkpoint.
        pool.submit(lambda: None)
        try:
            training = pool.submit(trainer.fit, monitor, existing_run)
            is_done = False
            while not is_done:
                is_done = bool(wait([training], timeout=0.2).done)
                if verbose and (status := _status(monitor)) != shown:
                    print(f"\r{status:{len(shown) or 1}}", end="", file=sys.stderr, flush=True)
                    shown = status
        finally:
            monitor.cancel()
            if shown:
                print(file=sys.stderr)
    return training.result()
