"""Forecasts of first exploitation, beside EPSS, CVSS, a plain LightGBM and the paper's model. Needs the `train` extra.

python benchmarks/forecast.py DATA [--graph GRAPH] [--plot FILE]
"""

import argparse
import resource
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import chi2

from forecast_backtest import FITTED, HEADER, LATE_DAYS, TEST_DAYS, VALIDATION_DAY, Backtest, Data
from forecast_ranking import ranking_table
from forecast_stress import categories_table, feeds_table, without_signs
from measure import THREATLOOM, print_table, run
from threatloom import Threatloom
from threatloom.forecast.days import HORIZON, Floats, day_of
from threatloom.forecast.features import Features, Scene
from threatloom.forecast.learn.attention import fit_gat
from threatloom.forecast.learn.examples import Examples
from threatloom.forecast.learn.run import Lessons
from threatloom.forecast.learn.trees import fit_boosted
from threatloom.forecast.lexicon import Lexicon
from threatloom.forecast.model import Model, chance_of, find_model
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH

LEFT_OUT = {
    "public exploits": ["exploit"],
    "scanners' templates": ["template"],
    "age": ["age"],
    "wording": ["wording"],
    "product, vendor and weakness": ["product", "vendor", "weakness"],
    "similar flaws": ["similar"],
}
PAPERS_PARTS = {
    "graph attention": ["graph"],
    "the recurrent state": ["time"],
    "text and attributes": ["text", "attributes"],
}
BANDS = (0, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--graph", type=Path, help="a graph of DATA/mirror, if there is one")
    parser.add_argument("--plot", type=Path, default=Path("forecast-calibration.png"))
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        graph = options.graph or Path(folder) / "graph.db"
        if not options.graph:
            Threatloom(graph).sync(options.data / "mirror")
        with reading(graph, GRAPH) as db:
            measure(Data(db, options.data), options.plot)
        speed_table(graph)


def measure(data: Data, plot: Path) -> None:
    test, lessons = Backtest(data, TEST_DAYS), lessons_of(data, FITTED)
    model = lessons.fit()
    features = test.features(model)
    odds = model.log_odds(features)
    print(f"{len(odds):,} forecasts; {test.labels.sum()} exploited, and {chance_of(odds).sum():.0f} expected\n")
    print_table(("", *HEADER), ((name, *test.cells(scores)) for name, scores in rivals(test, lessons, features, odds)))
    draw_calibration(test, chance_of(odds), plot)
    warning_table(test, model, odds)

    # The newest shipped model, on days that are half a year and more after all that it knows.
    late, shipped = Backtest(data, LATE_DAYS, ~data.thin | data.late), find_model(Path("none"), LATE_DAYS[0])
    late_odds = shipped.log_odds(late.features(shipped))
    rows = [
        ("EPSS v4", late.epss),
        ("CVSS", np.nan_to_num(late.cvss)),
        (f"Boosted, of {shipped.card.as_of}", late_odds),
    ]
    print_table((f"2025: {late.labels.sum()} exploited", *HEADER), ((name, *late.cells(each)) for name, each in rows))

    early, before = Backtest(data, [VALIDATION_DAY], ~data.late), lessons_of(data, VALIDATION_DAY).fit()
    blind = without_signs(data.flaws)
    tests = {
        VALIDATION_DAY: (early, chance_of(before.log_odds(early.features(before)))),
        "The six days of 2024": (test, chance_of(odds)),
        "The same, without exploit feeds": (test, chance_of(model.log_odds(test.features(model, lambda _: blind)))),
        "The two of 2025": (late, chance_of(late_odds)),
    }
    ranking_table(tests)
    feeds_table(test, model)
    categories_table(test, odds)


def lessons_of(data: Data, day: str, method: str = "boosted") -> Lessons:
    return Lessons(data.db, data.flaws, day_of(day), method, lambda _: None)


def rivals(test: Backtest, lessons: Lessons, features: Features, odds: Floats) -> Iterator[tuple[str, Floats]]:
    examples = lessons.examples
    yield "EPSS v3 on the day", test.epss
    yield "CVSS base score", np.nan_to_num(test.cvss)
    yield "LightGBM on age, a text score and exploit counts", plain_lightgbm(examples, features)
    yield "**Boosted** (the default)", odds
    yield "without its trees", lessons.fit(learner=partial(fit_boosted, trees=0)).log_odds(features)
    for name, factors in LEFT_OUT.items():
        blanked = {key: values * (key not in factors) for key, values in examples.features.items()}
        yield f"without {name}", lessons.fit(replace(examples, features=blanked)).log_odds(features)
    yield "fitted without any thin month", lessons.fit(examples[~test.data.thin[examples.rows]]).log_odds(features)

    papers = lessons_of(test.data, FITTED, "gat")
    model = papers.fit()
    features = test.features(model)
    yield "**GAT** (the paper's)", model.log_odds(features)
    for name, parts in PAPERS_PARTS.items():
        learner = partial(fit_gat, embedded=papers.embedded, progress=lambda _: None, without=parts)
        yield f"without {name}", papers.fit(learner=learner).log_odds(features)


def plain_lightgbm(examples: Examples, features: Features) -> Floats:
    def few(given: Features) -> Floats:
        return np.column_stack(
            [given["age"][:, 4], given["wording"][:, 0], given["exploit"][:, 4], given["template"][:, 0]]
        )

    settings = {"objective": "binary", "num_leaves": 8, "lambda_l2": 30, "num_threads": 1, "verbose": -1}
    start = examples.offsets + np.log(examples.labels.sum() / examples.stands_for.sum())
    data = lightgbm.Dataset(few(examples.features), examples.labels, init_score=start)
    return lightgbm.train(settings | {"max_delta_step": 2}, data, 100).predict(few(features), raw_score=True)


def warning_table(test: Backtest, model: Model, odds: Floats) -> None:
    """A flaw is flagged on a day when its chance is at least what the top 1,000 usually take."""
    flaws, first, last = test.data.flaws, day_of(FITTED), day_of(TEST_DAYS[-1]) + HORIZON
    level = np.mean([np.sort(odds[test.days == day])[-1000] for day in test.listed])
    then = flaws.exploited
    rows = np.flatnonzero((then > first + HORIZON) & (then <= last) & (then > flaws.published) & ~test.data.thin)
    lexicon, streaks = Lexicon(model.arrays, flaws), np.zeros(len(rows))
    for day in range(first, last):
        open_ = flaws.at_risk(day)[rows]
        flagged = model.log_odds(model.describe(Scene(lexicon, day), rows[open_])) >= level
        streaks[open_] = (streaks[open_] + 1) * flagged
    new = then[rows] - flaws.published[rows] <= HORIZON
    table = []
    for name, own in (("Within 30 days of publication", streaks[new]), ("Later", streaks[~new])):
        median = np.median(own[own > 0])
        table.append((name, len(own), f"{np.mean(own > 0):.0%}", f"{median:.0f}" if median < HORIZON else "30 or more"))
    print_table(
        ("First exploited", "Flaws", f"At {chance_of(level):.2%} or more the day before", "Median days of warning"),
        table,
    )


def draw_calibration(test: Backtest, chances: Floats, path: Path) -> None:
    bands = np.digitize(chances, BANDS) - 1
    sizes, expected, seen = (np.bincount(bands, each) for each in (None, chances, test.labels))
    print_table(
        ("Forecast from", "Forecasts", "Expected", "Exploited"),
        (
            (f"{low:.3%}", f"{n:,}", f"{e:.1f}", int(s))
            for low, n, e, s in zip(BANDS, sizes, expected, seen, strict=False)
        ),
    )
    low, high = np.nan_to_num(chi2.ppf(0.025, 2 * seen) / 2), chi2.ppf(0.975, 2 * seen + 2) / 2
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([3e-4, 30], [3e-4, 30], color="0.6", linestyle="--", linewidth=1, label="perfect calibration")
    axes.errorbar(
        100 * expected / sizes,
        100 * seen / sizes,
        100 * np.array([seen - low, high - seen]) / sizes,
        fmt="o",
        label="95% interval",
    )
    axes.set(xscale="log", yscale="log", xlabel="Forecast", ylabel="Exploited within 30 days")
    axes.set_title(f"Six days of 2024; fitted on {FITTED}", fontsize=11)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}%")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def speed_table(graph: Path) -> None:
    Path(f"{graph}.forecast").unlink(missing_ok=True)
    rows = []
    for name, arguments in (
        ("Every CVE, and the top 20 explained", []),
        ("The same again, from the cache", []),
        ("Every CVE with its reasons, as JSON", ["--top", 10**6, "--format", "json"]),
        ("One CVE", ["CVE-2019-1000"]),
    ):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = run([*THREATLOOM, "--db", graph, "forecast", *arguments])
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        rows.append((name, f"{done.seconds:.1f}", f"{used:.1f}", f"{done.peak_mib:,.0f}"))
    print_table(("`forecast`", "Seconds", "CPU seconds", "MiB"), rows)


if __name__ == "__main__":
    main()
