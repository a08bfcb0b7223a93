"""Times one row: rivals interleaved, warm, on the same data, with their quality and memory."""

import ctypes
import gc
import math
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numba.core.event import install_recorder
from scipy import sparse

from benchmarks.data import Dataset, Split

SKEDU, SKLEARN = "skedu", "scikit-learn"
_WARM_UP_ROWS = 3000  # enough to reach the code that only large inputs use
_MOST_REPEATS = 15


def held_out_score(model: Any, data: Split) -> float:
    """Accuracy or R² on the held-out rows."""
    return model.score(data.X_test, data.y_test)


def fit(model: Any, data: Split) -> None:
    """Fit on the training rows."""
    model.fit(data.X, data.y)


def predict(model: Any, data: Split) -> None:
    """Predict the held-out rows."""
    model.predict(data.X_test)


@dataclass(frozen=True)
class Case:
    """One data set and the rivals on it.

    `models` maps a library's name to a function that makes its model, so that a peer is imported
    only when it runs. `prepare` runs once a model, untimed (`fit`, for timing `predict`); without
    it each repeat gets a new model. `quality` is higher for better, and skedu's may fall short of
    a rival's by `tolerance`.
    """

    label: str
    dataset: Dataset
    models: dict[str, Callable[[], Any]]
    timed: Callable[[Any, Split], Any] = fit
    prepare: Callable[[Any, Split], Any] | None = None
    quality: Callable[[Any, Split], float] = held_out_score
    tolerance: float = 0.005
    warm_up: bool = True
    #: The most seconds that skedu may take beyond its quickest rival.
    most_extra_seconds: float = math.inf


@dataclass(frozen=True)
class Row:
    """A speed target: over each peer, the geometric mean of its time over skedu's.

    No single case may be under `floor` times scikit-learn's speed. A fit's peak memory may be
    scikit-learn's or three times the data, plus `spare_mb`.
    """

    key: str
    title: str
    targets: dict[str, float]
    cases: list[Case] = field(repr=False)
    floor: float = 1.0
    spare_mb: float = 2  # what the allocator and new threads add to any measurement


def run_row(row: Row, folder: Path | None, seed: int, seconds: float) -> dict[str, Any]:
    """Measure every case whose data is at hand, and compare with the row's targets."""
    cases = [
        run_case(case, case.dataset.load(folder, seed), seconds)
        for case in row.cases
        if folder or not case.dataset.real
    ]
    ratios = {
        peer: statistics.geometric_mean(found)
        for peer in row.targets
        if (found := [case["ratios"][peer] for case in cases if peer in case["ratios"]])
    }
    return {
        "key": row.key,
        "title": row.title,
        "targets": row.targets,
        "ratios": ratios,
        "misses": list(_misses(row, ratios, cases)),
        "cases": cases,
    }


def _misses(row: Row, ratios: dict[str, float], cases: list[Any]) -> Iterator[tuple[str, str, str]]:
    """What falls short ("speed", "quality" or "memory"), where, and by how much."""
    for peer, ratio in ratios.items():
        if ratio < row.targets[peer]:
            yield (
                "speed",
                f"{row.title}: the mean",
                f"{ratio:.2f}x {peer}, target {row.targets[peer]}x",
            )
    for case in cases:
        name, quality, peak = case["name"], case["quality"], case["peak_mb"][SKEDU]
        if case["ratios"].get(SKLEARN, row.floor) < row.floor:
            yield "speed", name, f"{case['ratios'][SKLEARN]:.2f}x {SKLEARN}, floor {row.floor:g}x"
        if case["too_late"]:
            yield "speed", name, "over the time limit"
        if not case["equal_quality"]:
            yield "quality", name, f"{quality[SKEDU]:.4g} against {max(quality.values()):.4g}"
        if case["is_fit"] and peak > case["allowed_mb"] + row.spare_mb:
            yield "memory", name, f"{peak:.0f} MB, limit {case['allowed_mb']:.0f} MB"


def run_case(case: Case, data: Split, seconds: float) -> dict[str, Any]:
    """Take turns until each rival has had about `seconds`, and report medians."""
    prepared = {name: _warm_model(case, make, data) for name, make in case.models.items()}
    times: dict[str, list[float]] = {name: [] for name in case.models}
    memory, quality = {}, {}
    for repeat in range(_MOST_REPEATS):
        for name, make in case.models.items():
            if repeat and sum(times[name]) > seconds:
                continue
            is_warm = False
            while not is_warm:  # all of the rows can reach a kernel that the warm-up did not
                model = prepared[name] if case.prepare else make()
                baseline = 0.0 if repeat else _reset_peak_memory()
                taken, is_warm = _time(case, model, data)
            times[name].append(taken)
            if not repeat:
                memory[name] = _memory_in_mb("VmHWM") - baseline
                quality[name] = float(case.quality(model, data))
    median = {name: statistics.median(values) for name, values in times.items()}
    rivals = [SKLEARN] if SKLEARN in memory else [name for name in memory if name != SKEDU]
    shape = " x ".join(f"{size:,}" for size in getattr(data.X, "shape", (len(data.y),)))
    return {
        "name": f"{case.label}, {case.dataset.name} ({shape})",
        "seconds": median,
        "ratios": {name: median[name] / median[SKEDU] for name in median if name != SKEDU},
        "peak_mb": memory,
        "allowed_mb": max([3 * _size_in_mb(data.X), *(memory[name] for name in rivals)]),
        "is_fit": case.prepare is None,
        "too_late": median[SKEDU] - min(median.values()) > case.most_extra_seconds,
        "quality": quality,
        "equal_quality": quality[SKEDU] >= max(quality.values()) - case.tolerance,
    }


def _time(case: Case, model: Any, data: Split) -> tuple[float, bool]:
    """One run's seconds, and whether it was free of compiling and of loading compiled code."""
    _let_idle_threads_sleep()
    with install_recorder("numba:compiler_lock") as compilations:
        start = time.perf_counter()
        case.timed(model, data)
        return time.perf_counter() - start, not compilations.buffer


def _warm_model(case: Case, make: Callable[[], Any], data: Split) -> Any:
    """Run once, so that imports and compilation stay out of the timings."""
    model = make()
    if case.prepare:
        case.prepare(model, data)
    if case.warm_up:
        case.timed(model, Split(*(part[:_WARM_UP_ROWS] for part in data)))
    return model


def _size_in_mb(X: Any) -> float:
    """The size of the data as float64."""
    if isinstance(X, list):
        return sum(map(_size_in_mb, X))
    return X.size * (12 if sparse.issparse(X) else 8) / 2**20


def _let_idle_threads_sleep() -> None:
    """BLAS and OpenMP threads spin after their work, which would slow the next rival."""
    for _ in range(50):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def _reset_peak_memory() -> float:
    """Return freed memory to Linux and restart its record of the peak."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _memory_in_mb("VmRSS")


def _memory_in_mb(name: str) -> float:
    return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
