"""The statistics of `trends`, on simulated dates."""

import numpy as np
import pytest

from threatloom.associate.trends.days import NEVER, months, numbered
from threatloom.associate.trends.motifs import sequels
from threatloom.associate.trends.series import analyse

DAYS = np.arange(*numbered(["2015-01-01", "2021-01-01"]))
SOUND = np.ones(len(DAYS), bool)


def series_of(rates, sound=SOUND):
    counts = np.random.default_rng(0).poisson(rates * np.ones(len(DAYS)))
    return analyse("disclosed", np.repeat(DAYS, counts), DAYS, sound, "month")


def test_growth_a_season_and_a_burst_are_told_apart():
    rates = 1.25 ** ((DAYS - DAYS[0]) / 365.25) * np.where(months(DAYS) % 12 == 2, 3, 1)
    rates[months(DAYS) == months(numbered(["2018-09-01"]))] *= 4
    found = series_of(rates)
    assert found.growth.direction == "rising" and found.growth.yearly == pytest.approx(0.25, abs=0.03)
    assert [(season.period, season.peak) for season in found.seasons] == [("year", "March")]
    assert [burst.start for burst in found.bursts if burst.scale == "month"] == ["2018-09-01"]


@pytest.mark.parametrize("rate", [0.02, 1, 80])
def test_noise_shows_nothing(rate):
    found = series_of(rate)
    assert (found.growth.direction, found.seasons, found.bursts) == ("unclear", [], [])


def test_a_gap_is_no_fall():
    sound = DAYS[-700] > DAYS
    assert series_of(np.where(sound, 2, 0.2)).growth.direction == "falling"
    assert series_of(np.where(sound, 2, 0.2), sound).growth.direction == "unclear"


def test_a_date_of_the_month_is_a_season():
    found = series_of(np.where(months(DAYS) != months(DAYS - 1), 9, 0.3))
    assert [season.peak for season in found.seasons] == ["day 1"]


def test_a_short_history_gives_no_rate_of_growth():
    found = series_of(2, DAYS[200] > DAYS)
    assert found.fitted and found.growth is None and "Only 6 complete months" in found.notes[0]


def test_only_another_flaw_of_the_same_product_is_a_sequel():
    first = np.random.default_rng(0).choice(DAYS[300:-300], 60)
    never, sound = np.full(120, NEVER), dict.fromkeys(("disclosed", "exploit published", "exploited"), SOUND)
    dates = {
        "disclosed": np.r_[first - 999, first + 7],
        "exploit published": never,
        "exploited": np.r_[first, never[:60]],
    }
    (found,) = sequels(dates, np.tile(np.arange(1, 61), 2), DAYS, sound)
    assert (found.first, found.then, found.share) == ("exploited", "disclosed", 1)
    assert sequels(dates, np.arange(1, 121), DAYS, sound) == []
    own = dates | {"disclosed": np.r_[first + 7, never[:60]]}
    assert sequels(own, np.arange(1, 121), DAYS, sound) == []
