"""How far to believe a claim: which of two that disagree stands, and how sure an edge is."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from math import prod
from typing import NamedTuple

from threatloom.ontology.facts import Cvss

# The chance that a source's statement is right. These are judgements: analysts who check, then authors, then indexes.
_TRUST = {
    "cpe": 1.0,
    **dict.fromkeys(("nvd", "kev", "cwe", "capec", "attack", "vendor", "csaf"), 0.95),
    **dict.fromkeys(("cna", "cve", "osv", "cisa", "eukev", "metasploit", "vulncheck"), 0.9),
    **dict.fromkeys(("exploitdb", "nuclei", "cnvd", "misp", "stix", "sightings"), 0.85),
    "poc": 0.5,
}
_OTHER_TRUST = 0.8
_HALF_LIFE_DAYS = 3 * 365
_SCORE_DETAIL = {"3.0": 0.8, "3.1": 0.9, "4.0": 1.0}
RELCONF_WEIGHTS = {"stated": 0.4, "extracted": 0.35, "context": 0.25}


def trust_of(source: str) -> float:
    """`source` is a feed, or whoever's statement a feed passes on."""
    return _TRUST.get(source) or _TRUST.get(source.partition("-")[0], _OTHER_TRUST)


class Rival(NamedTuple):
    cvss: Cvss
    feed: str
    modified: str


def rank_scores(rivals: Sequence[Rival]) -> list[Cvss]:
    """Best first, by trust, recency and detail. Version 2 is another scale, and so stands only where nothing else does.

    NVD counts for more here than its trust alone says, because it scores every vendor by one standard.
    """
    if len(rivals) == 1:
        return [rivals[0].cvss]
    newest = max(rival.modified for rival in rivals)

    def standing(rival: Rival) -> tuple[object, ...]:
        cvss = rival.cvss
        trust = 1.15 if cvss.scorer == "NVD" else trust_of("cna" if rival.feed == "nvd" else rival.feed)
        age = (
            (date.fromisoformat(newest[:10]) - date.fromisoformat(rival.modified[:10])).days if rival.modified else 1e6
        )
        detail = _SCORE_DETAIL.get(cvss.version, 0) if cvss.vector else 0
        weight = round(0.6 * trust + 0.2 * 0.5 ** (age / _HALF_LIFE_DAYS) + 0.2 * detail, 6)
        return cvss.version != "2.0", weight, cvss.score, cvss.vector, "@" not in cvss.scorer, cvss.scorer

    return [rival.cvss for rival in sorted(rivals, key=standing, reverse=True)]


def relconf(evidence: Mapping[str, Iterable[float]], context: float = 0) -> float:
    """RelConf, over the kinds of evidence that are present: silence from reports says nothing against a feed.

    `evidence` has, for "stated" and "extracted", how sure each independent source is. `context` is how far the two
    ends' own texts bear the edge out; it too can only support.
    """
    terms = {kind: 1 - prod(1 - each for each in chances) for kind, chances in evidence.items()}
    weight = sum(RELCONF_WEIGHTS[kind] for kind in terms)
    total = sum(RELCONF_WEIGHTS[kind] * chance for kind, chance in terms.items())
    supported = (total + RELCONF_WEIGHTS["context"] * context) / (weight + RELCONF_WEIGHTS["context"])
    return round(max(total / weight, supported), 3)
