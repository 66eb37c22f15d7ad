"""A made-up history, in which a public exploit for a gateway is soon followed by attacks, and little else is."""

import random
import shutil
from datetime import date, timedelta

import pytest

import made
from threatloom import Threatloom

START = date(2020, 11, 1)
GATEWAY = "Acme Gateway {} lets an unauthenticated remote attacker execute arbitrary commands through the {} endpoint."
EDITOR = "A null pointer dereference in Quill Editor {} lets a local user crash it with a crafted {} file."


class History:
    """Its methods give feed documents, cut at a day if one is named."""

    def __init__(self):
        chance, self.records, self.rows = random.Random(0), [], []
        for number in range(1000):
            day, hot = START + timedelta(number * 2 // 3), number % 4 == 0
            flaw = f"CVE-{day.year}-{90000 + number}"
            text = (GATEWAY if hot else EDITOR).format(f"{number}.0", f"part{chance.randrange(60)}x")
            self.records.append(self.record(flaw, str(day), text, "gateway" if hot else "editor"))
            if chance.random() < 0.45:
                day += timedelta(chance.randrange(1, 60))
                self.rows.append((flaw, day, "exploit-published"))
                if chance.random() < (0.8 if hot else 0.01):
                    self.rows.append((flaw, day + timedelta(chance.randrange(5, 28)), "exploited"))

    @staticmethod
    def record(flaw, day, text, product="gateway", **more):
        named = made.cna("Acme" if product == "gateway" else "Quill", product, {"version": "1.0"})
        times = {"published": f"{day}T00:00:00.000", "lastModified": f"{day}T01:00:00.000"}
        return made.cve(flaw, affected=[named], text=text, cwes=["CWE-78"], **times | more)

    @staticmethod
    def sightings(*rows):
        return "cve,date,kind,source,url\n" + "".join(f"{flaw},{day},{kind},lab,\n" for flaw, day, kind in rows)

    def documents(self, after="", until="9"):
        records = (each for each in self.records if after < each["published"][:10] <= until)
        return made.nvd(*records), self.sightings(*(row for row in self.rows if after < str(row[1]) <= until))

    def exploited(self, after, until):
        return {flaw for flaw, day, kind in self.rows if kind == "exploited" and after < str(day) <= until}


@pytest.fixture(scope="session")
def history():
    return History()


@pytest.fixture(scope="session")
def history_graph(history, tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    files = [made.write(folder / str(number), each) for number, each in enumerate(history.documents())]
    assert Threatloom(folder / "graph.db").sync(files).skipped == []
    return folder / "graph.db"


@pytest.fixture
def past(loom, history_graph):
    """The test's own graph, with the whole history in it."""
    loom.db.parent.mkdir(parents=True)
    shutil.copy(history_graph, loom.db)
    return loom


@pytest.fixture
def recent(loom, load, history):
    """Flaws of the last days, for the shipped model: an exploited one, one like it with an exploit, and a dull one."""
    days = [made.days_ago(days)[:10] for days in (200, 4, 4)]
    load(
        made.nvd(
            history.record("CVE-2099-0001", days[0], GATEWAY.format("1.0", "portal")),
            history.record("CVE-2099-0002", days[1], GATEWAY.format("1.1", "portal")),
            history.record("CVE-2099-0003", days[2], EDITOR.format("1.0", "font"), "editor"),
        ),
        made.kev("CVE-2099-0001"),
        history.sightings(("CVE-2099-0002", made.days_ago(2)[:10], "exploit-published")),
    )
    return loom
