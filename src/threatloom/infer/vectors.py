"""CVSS 3 base metrics, held as a string of one letter for each."""

from functools import cache, lru_cache

from threatloom.ontology.cvss import read_cvss

METRICS = {"AV": "NALP", "AC": "LH", "PR": "NLH", "UI": "NR", "S": "UC", "C": "HLN", "I": "HLN", "A": "HLN"}


@lru_cache(maxsize=10_000)
def base_metrics(vector: str) -> str:
    """Empty unless the vector has them all."""
    given = dict(part.partition(":")[::2] for part in vector.split("/"))
    letters = [given.get(name, "") for name in METRICS]
    sound = all(len(letter) == 1 and letter in known for letter, known in zip(letters, METRICS.values(), strict=True))
    return "".join(letters) if sound else ""


def vector_text(metrics: str) -> str:
    return "CVSS:3.1/" + "/".join(f"{name}:{letter}" for name, letter in zip(METRICS, metrics, strict=True))


@cache
def base_score(metrics: str) -> float:
    cvss = read_cvss(vector_text(metrics), "")
    if not cvss:
        raise ValueError(f"{metrics!r} are not base metrics")
    return cvss.score
