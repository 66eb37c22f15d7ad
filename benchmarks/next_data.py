"""The corpora of the next-technique benchmarks, and what must be withheld with each family of flows."""

import copy
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from threatloom import Threatloom
from threatloom.anticipate.flows import Flow, Library
from threatloom.anticipate.matrix import Matrix, parent_of
from threatloom.anticipate.shelf import shipped_library
from threatloom.anticipate.sources import TieReport, read_sources
from threatloom.files import documents
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH

TIE = "tie/combined_dataset_full_frequency.json.xz"
_JOINED = ("Conti", "CISA AA22-138B", "FIN13", "Turla")
_OCEAN_LOTUS = "Cobalt Kitty|Ocean ?Lotus|APT32"
_IVANTI = "Ivanti|Cutting Edge|UNC5221|NERVE|ROOTROT|BUSHWALK|WIREFIRE|BRICKSTORM"
# What other sources call each family's attacker, malware or incident.
_NAMES = {
    "Black Basta Ransomware": "Black ?Basta|Storm-1811",
    "CISA AA22-138B": "AA22-138B|Workspace ONE",
    "CISA Iranian APT": "AA22-320A",
    "Cobalt Kitty Campaign": _OCEAN_LOTUS,
    "Conti": "Conti|Wizard.Spider|C0015",
    "DFIR - BumbleBee Round 2": "Bumblebee",
    "Equifax Breach": "Equifax",
    "FIN13": "FIN13|Elephant Beetle",
    "Hancitor DLL": "Hancitor",
    "Ivanti Vulnerabilities": _IVANTI,
    "JP Morgan Breach": "JP ?Morgan",
    "MITRE NERVE": _IVANTI,
    "Maastricht University Ransomware": "Maastricht|TA505|Clop",
    "Mac Malware Steals Crypto": "CookieMiner|DarthMiner",
    "Marriott Breach": "Marriott",
    "Muddy Water": "Muddy ?Water",
    "NotPetya": "NotPetya|Sandworm",
    "OceanLotus": _OCEAN_LOTUS,
    "REvil": "REvil|Sodinokibi",
    "Ragnar Locker": "Ragnar ?Locker",
    "SWIFT Heist": "Bangladesh Bank|APT38|Lazarus",
    "SearchAwesome Adware": "SearchAwesome",
    "Shamoon": "Shamoon|Disttrack",
    "SolarWinds": "SolarWinds|APT29|UNC2452|Nobelium|SUNBURST|SUNSPOT|TEARDROP|Raindrop|GoldMax|Sibot",
    "Sony Malware": "Sony|Destover|Lazarus",
    "Tesla Kubernetes Breach": "Tesla Kubernetes",
    "ToolShell Vulnerability in Sharepoint": "ToolShell",
    "Turla": "Turla|Uroburos|Carbon|LightNeuron|Penquin|Epic",
    "Uber Breach": "Uber|LAPSUS",
    "WhisperGate": "WhisperGate|Ember Bear",
}
_ABOUT = """SELECT key, group_concat(name || ' ' || aliases || ' ' || coalesce(CAST(value AS TEXT), ''), ' ')
    FROM node JOIN record ON record.node = node.id LEFT JOIN claim ON record = record.id AND relation = 'references'
    GROUP BY key"""


def family_of(flow: Flow) -> str:
    return next((start for start in _JOINED if flow.name.startswith(start)), flow.name)


@contextmanager
def attack_graph(data: Path) -> Iterator[sqlite3.Connection]:
    with TemporaryDirectory() as folder:
        Threatloom(Path(folder) / "graph.db").sync(data / "mirror" / "attack")
        with reading(Path(folder) / "graph.db", GRAPH) as db:
            yield db


def tie_reports(data: Path) -> list[dict]:
    (content,) = (document.read() for document in documents(data / "corpora" / TIE))
    return msgspec.json.decode(content)["reports"]


class Corpora:
    def __init__(self, data: Path, db: sqlite3.Connection) -> None:
        folder = data / "corpora"
        drawn, told = folder / "attack_flow/corpus.tar.xz", folder / "tram2/mjson_files.tar.xz"
        self.matrix = Matrix(db)
        self.flows = read_sources([drawn, folder / "emulation_plans/steps.csv", told])[0].flows
        self.flows += shipped_library().of("template")
        self._users = {key: f"{key} {text}" for key, text in db.execute(_ABOUT) if key in self.matrix.uses}
        self._files = [document.text() for document in documents(drawn)]
        self._texts = [msgspec.json.decode(document.read())["signal"] for document in documents(told)]
        originals = (each for each in tie_reports(data) if not msgspec.convert(each, TieReport).is_copy)
        self._reports = [(str(each), list(each["mitre_techniques"])) for each in originals]
        self._reports += [
            ("", each) for each in read_sources([folder / "unit42_playbooks/campaign_techniques.csv"])[0].reports
        ]

    def families(self) -> dict[str, list[Flow]]:
        found: dict[str, list[Flow]] = {}
        for flow in self.flows:
            if flow.kind == "flow":
                found.setdefault(family_of(flow), []).append(flow)
        return found

    def without(self, family: str) -> tuple[Matrix, Library]:
        """Leaves out whatever names the family, cites one of its sources, or has half its techniques in common."""
        own = self.families()[family]
        files = " ".join(text for text in self._files if any(flow.id in text for flow in own))
        cited = re.findall(r'"url",\s*"\s*https?://(?:www\.)?([^"\s?#]+/[^"\s?#]{8,})', files)
        cited = [url.rstrip("/").lower() for url in cited if "attack.mitre.org" not in url]
        named = re.compile(rf"\b(?:{_NAMES.get(family, family).lower()})(?![a-z])")
        sets = [{parent_of(step) for step in flow.steps if step} for flow in own]

        def mentions(text: str) -> bool:
            text = text.lower()
            return bool(named.search(text)) or any(url in text for url in cited)

        def resembles(techniques: list[str]) -> bool:
            parents = set(map(parent_of, techniques))
            return any(2 * len(parents & each) >= len(parents | each) for each in sets)

        told = [text for text in self._texts if mentions(text)]
        flows = [
            flow
            for flow in self.flows
            if flow not in own
            and not mentions(flow.name)
            and not (flow.kind == "story" and (resembles(flow.steps) or any(flow.name in t[:500] for t in told)))
        ]
        reports = [listed for text, listed in self._reports if not (mentions(text) or resembles(listed))]
        matrix = copy.copy(self.matrix)
        matrix.uses = {
            user: used for user, used in matrix.uses.items() if not (mentions(self._users[user]) or resembles([*used]))
        }
        return matrix, Library().joined(Library(flows, reports))
