"""How many fixes each ranking takes to cover the flaws that were first exploited in the next 30 days."""

from collections.abc import Mapping

import numpy as np

from forecast_backtest import Backtest
from measure import print_table
from threatloom.assess.ranking import FORECAST_SHARE, UNSCORED_SEVERITY, blend
from threatloom.forecast.days import Floats, iso_of
from threatloom.forecast.learn.figures import Standings

SHARES = (0, 0.25, 0.5, 0.75, 0.9, 1)
COVERED = (0.25, 0.5, 0.8)


def ranking_table(tests: Mapping[str, tuple[Backtest, Floats]]) -> None:
    """Each test comes with its forecasts. The flaws that a ranking puts first for being exploited count as fixes."""
    columns = [_fixes(test, chances) for test, chances in tests.values()]
    rows = ((name, *(column[name] for column in columns)) for name in columns[0])
    print_table(("Fixes to cover " + " / ".join(f"{share:.0%}" for share in COVERED), *tests), rows)


def _fixes(test: Backtest, chances: Floats) -> dict[str, str]:
    data, flaws = test.data, test.data.flaws
    rows, days, epss = [test.rows], [test.days], [test.epss]
    for day, among in test.listed.items():
        rows.append(known := np.flatnonzero(among & (flaws.exploited <= day)))
        days.append(np.full(len(known), day))
        epss.append(data.epss(iso_of(day))[known])
    rows, days, epss = map(np.concatenate, (rows, days, epss))
    exploited, more = np.arange(len(rows)) >= len(test.rows), (0, len(rows) - len(test.rows))
    in_kev = data.kev[rows] <= days
    severity = np.nan_to_num(data.cvss[rows], nan=UNSCORED_SEVERITY) / 10

    rankings = {"CVSS": severity, "EPSS": epss, "KEV, then EPSS": 2 * in_kev + epss}
    for share in SHARES:
        name = f"Exploited, then blend {share:g} × CVSS"  # noqa: RUF001
        risk = blend(np.pad(chances, more), epss, share) * severity
        rankings[f"**{name}**" if share == FORECAST_SHARE else name] = 2 * exploited + risk
    cells = {}
    for name, scores in rankings.items():
        standings = Standings(scores, np.pad(test.labels, more), days)
        fixes = standings.ahead + (standings.tied + 1) / 2
        cells[name] = " / ".join(f"{round(each, -2):,.0f}" for each in np.quantile(fixes, COVERED))
    return cells
