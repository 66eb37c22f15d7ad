"""CVSS scores. They are computed from the vector, because feeds mislabel versions and have stored wrong v4 scores."""

from functools import lru_cache

from threatloom.ontology.facts import Cvss


def read_cvss(vector: str, scorer: str, stated: float | None = None, label: str = "") -> Cvss | None:
    """Score `vector`. Failing that, keep the `stated` score if the vector or the feed's `label` gives its version."""
    vector = vector.strip()
    version, computed = _score(vector)
    if computed is None and not vector.startswith("CVSS:") and "Au:" not in vector:
        version = label
    score = stated if computed is None else computed
    return Cvss(version, score, vector, scorer) if version and score is not None and 0 <= score <= 10 else None


def severity(score: float, version: str = "3.1") -> str:
    if score >= 9 and version != "2.0":
        return "critical"
    return "high" if score >= 7 else "medium" if score >= 4 else "low" if score > 0 else "none"


@lru_cache(maxsize=50_000)
def _score(vector: str) -> tuple[str, float | None]:
    import cvss  # look-ups only need `severity`, and start faster without it

    version = vector[5:8] if vector.startswith("CVSS:") else "2.0"
    calculator = {"4": cvss.CVSS4, "3": cvss.CVSS3}.get(version[:1], cvss.CVSS2)
    try:
        return version, float(calculator(vector.removeprefix("CVSS:2.0/").strip("()")).base_score)
    except cvss.CVSSError:
        return version, None
