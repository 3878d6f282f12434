"""What the benchmarks share."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from splinesiren.result import load_result

ROOT = Path(__file__).parents[1]
REAL = ROOT.parent / "shared" / "data"
"""Real posterior samples, injections and peers' values, where a developer has them."""


def posterior(name: str, count: int) -> np.ndarray:
    """Points [count, free] spread over a published posterior."""
    return load_result(ROOT / "data/results" / f"{name}.h5").points(count)


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    """The median time of `work`, after a first call that compiles it."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def report(**figures: Any) -> None:
    print(json.dumps(figures, default=float), flush=True)
