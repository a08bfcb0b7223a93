"""The benchmark's command line: choose rows, run them, print and save the results."""

import argparse
import datetime
import fnmatch
import importlib
import importlib.metadata
import json
import os
import pkgutil
import platform
import re
import warnings
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from benchmarks import rows
from benchmarks.harness import Row, run_row

RESULTS = Path(__file__).parent / "results"
PACKAGES = ["scikit-learn", "numpy", "scipy", "numba", "cvxopt"]
PEERS = ["scikit-learn-intelex", "lightgbm", "xgboost-cpu", "faiss-cpu", "torch"]


def all_rows() -> list[Row]:
    """The rows of every module in `benchmarks.rows`."""
    modules = pkgutil.iter_modules(rows.__path__, "benchmarks.rows.")
    return [row for m in modules for row in getattr(importlib.import_module(m.name), "ROWS", ())]


def environment() -> dict[str, Any]:
    """What a reader needs to reproduce a figure."""
    return {
        "date": datetime.date.today().isoformat(),
        "cpu": re.findall(
            r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text() + "model name: unknown"
        )[0],
        "cores": len(os.sched_getaffinity(0)),
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in PACKAGES + PEERS},
    }


def report(result: dict[str, Any]) -> None:
    """Print one row's cases and its verdict."""
    print(f"\n{result['title']}  [{result['key']}]")
    for case in result["cases"]:
        print(f"  {case['name']}")
        for name, seconds in case["seconds"].items():
            ratio = f"{case['ratios'][name]:.2f}x" if name in case["ratios"] else ""
            print(
                f"    {name:<22}{seconds * 1000:>11.2f} ms{ratio:>9}"
                f"{case['peak_mb'][name]:>8.0f} MB   quality {case['quality'][name]:.7g}"
            )
    for peer, ratio in result["ratios"].items():
        print(f"  {ratio:.2f}x {peer} (target {result['targets'][peer]}x)")
    misses = [f"  MISSED {kind}: {where}: {figure}" for kind, where, figure in result["misses"]]
    print("\n".join(misses) or "  met", flush=True)


def main() -> None:
    """Run the chosen rows."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="keys or patterns, as in 'svm-*'")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("SKEDU_DATA") or None,
        help="folder of real data sets (default: SKEDU_DATA; else synthetic only)",
    )
    parser.add_argument("--seed", type=int, default=0, help="for synthetic data and for splits")
    parser.add_argument("--seconds", type=float, default=1.0, help="time to spend on each rival")
    parser.add_argument("--save", action="store_true", help="update the manual's results")
    parser.add_argument("--list", action="store_true", help="list the rows and stop")
    options = parser.parse_args()

    chosen = [r for r in all_rows() if any(fnmatch.fnmatch(r.key, p) for p in options.rows)]
    if not chosen:
        parser.error(f"no row matches {options.rows}; see --list")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    warnings.simplefilter("ignore", ConvergenceWarning)  # rows with fixed epochs stop early
    for row in chosen:
        if options.list:
            print(f"{row.key:<28}{row.title}")
            continue
        result = run_row(row, options.data, options.seed, options.seconds)
        report(result)
        if options.save:
            RESULTS.mkdir(exist_ok=True)
            result |= {"seed": options.seed, "environment": environment()}
            (RESULTS / f"{row.key}.json").write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
