"""The ``benchmark-results`` directive: the benchmark page's tables and chart."""

import json
from functools import partial
from pathlib import Path

from docutils import nodes
from matplotlib.figure import Figure
from sphinx.util.docutils import SphinxDirective

RESULTS = Path(__file__).parents[1] / "benchmarks" / "results"
SKLEARN = "scikit-learn"


def load_results():
    return [json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"))]


def times(ratio):
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def table(header, rows):
    lines = [".. list-table::", "   :header-rows: 1", ""]
    for first, *rest in [header, *rows]:
        lines += [f"   * - {first}", *(f"     - {cell}" for cell in rest)]
    return [*lines, ""]


def summary(results):
    def against(row):
        return "; ".join(
            f"{times(ratio)} {peer} (target {row['targets'][peer]:g}x)"
            for peer, ratio in row["ratios"].items()
        )

    def missed(row):
        return ", ".join(f"**{kind}**" for kind in sorted({kind for kind, *_ in row["misses"]}))

    return table(
        ["Work", "skedu's speed", "Missed"],
        [[row["title"], against(row) or "see the cases", missed(row)] for row in results],
    )


def misses(results, kind):
    found = [
        [row["key"], *miss[1:]] for row in results for miss in row["misses"] if miss[0] == kind
    ]
    return table(["Row", "Case", "Measured"], found) if found else ["None.", ""]


def cases(results):
    lines = []
    for row in results:
        rivals = list(dict.fromkeys(name for case in row["cases"] for name in case["seconds"]))

        def cell(case, name):
            if name not in case["seconds"]:
                return ""
            ratio = f" ({times(case['ratios'][name])})" if name in case["ratios"] else ""
            return f"{duration(case['seconds'][name])}{ratio}, {case['peak_mb'][name]:.0f} MB"

        body = [[case["name"], *(cell(case, name) for name in rivals)] for case in row["cases"]]
        lines += [
            f".. rubric:: {row['title']} [{row['key']}]",
            "",
            *table(["Case", *rivals], body),
        ]
    return lines


def machine(results):
    def described(row):
        setup = row["environment"]
        versions = ", ".join(f"{name} {version}" for name, version in setup["versions"].items())
        return (
            f"Measured on {setup['date']} with seed {row['seed']}, on {setup['cores']} cores "
            f"({setup['cpu']}), with {versions}."
        )

    return [line for text in dict.fromkeys(map(described, results)) for line in (text, "")]


def draw_chart(results, path):
    """Each row's cases as dots, against the fastest peer in that case."""
    rows = [row for row in results if row["targets"]][::-1]
    figure = Figure(figsize=(9, 0.27 * len(rows) + 1), layout="constrained")
    ax = figure.subplots()
    for height, row in enumerate(rows):
        ratios = [min(case["ratios"].values()) for case in row["cases"]]
        colours = ["#0072B2" if ratio >= 1 else "#D55E00" for ratio in ratios]
        ax.scatter(ratios, [height] * len(ratios), c=colours, s=22, alpha=0.75, linewidths=0)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(
        xscale="log",
        xlabel="skedu's speed over the fastest peer (a dot for each case)",
        ylim=(-1, len(rows)),
    )
    ax.set_yticks(range(len(rows)), [row["key"] for row in rows], fontsize=9)
    ticks = [
        t
        for t in (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200)
        if ax.get_xlim()[0] < t < ax.get_xlim()[1]
    ]
    ax.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    ax.tick_params(axis="x", labeltop=True)
    ax.grid(color="0.9")
    ax.set_axisbelow(True)
    figure.savefig(path, dpi=110)


class BenchmarkResults(SphinxDirective):
    required_arguments = 1

    def run(self):
        results, (part,) = load_results(), self.arguments
        for path in RESULTS.glob("*.json"):
            self.env.note_dependency(str(path))
        if part == "chart":
            path = Path(self.env.srcdir) / "_build" / "benchmarks.png"
            path.parent.mkdir(exist_ok=True)
            draw_chart(results, path)
            return [nodes.image(uri="/_build/benchmarks.png", alt="Speed ratios of every case")]
        parts = {"summary": summary, "cases": cases, "machine": machine}
        parts |= {f"missed-{k}": partial(misses, kind=k) for k in ("speed", "memory", "quality")}
        return self.parse_text_to_nodes("\n".join(parts[part](results)))


def setup(app):
    app.add_directive("benchmark-results", BenchmarkResults)
    return {"parallel_read_safe": True}
