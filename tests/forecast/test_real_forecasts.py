import pytest

from threatloom.forecast.evidence import read_exploited
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH

pytestmark = pytest.mark.real_data

DAY, MONTH_ON = "2024-06-02", "2024-07-02"


def test_a_past_day_is_forecast_well_by_a_model_that_had_not_seen_it(mirror):
    with reading(mirror.db, GRAPH) as db:
        names = dict(db.execute("SELECT id, key FROM node WHERE kind = 'vulnerability'"))
        first = {names.get(key): each.day for key, found in read_exploited(db).items() for each in found if each.dated}
    forecasts = mirror.forecast(as_of=DAY, top=1000)
    assert {each.model_as_of for each in forecasts} == {"2024-04-01"}
    assert all(each.published <= DAY < first.get(each.id, "9") for each in forecasts)
    caught = sum(first.get(each.id, "9") <= MONTH_ON for each in forecasts)
    assert caught >= 6
    assert caught / 3 < sum(each.probability for each in forecasts) < caught * 3


def test_a_known_case_is_flagged_once_its_exploits_appear(mirror):
    early, late = (mirror.forecast("CVE-2024-28995", as_of=day)[0] for day in ("2024-06-10", "2024-06-15"))
    assert late.probability > max(0.02, 3 * early.probability)
    assert {"exploit", "template"} <= {factor.name for factor in late.factors}
