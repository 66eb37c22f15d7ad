"""CVSS 2, 3 and 4 vectors, read as one."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from threatloom.infer.stated import Stated
from threatloom.infer.vectors import vector_text

ACCESS = {"N": "network", "A": "adjacent", "L": "local", "P": "physical"}
PRIVILEGE = {"N": "none", "L": "user", "H": "admin"}

# CVSS 3.1's own weights
_IMPACT = {"H": 0.56, "L": 0.22, "N": 0.0}
_PRIVILEGE = {"N": 0.85, "L": 0.62, "H": 0.27}
_WORST = 1 - (1 - _IMPACT["H"]) ** 3


class Vector(NamedTuple):
    version: str
    access: str
    hard: bool
    privilege: str
    user_action: bool
    """Version 2 has no such metric."""
    losses: str
    """Of confidentiality, integrity and availability: H, L or N each."""
    complete: bool = False
    """Version 2 tells the loss of the whole host from that of one program."""

    @property
    def impact(self) -> float:
        """From 0 to 1."""
        return (1 - prod(1 - _IMPACT[loss] for loss in self.losses)) / _WORST

    @property
    def ease(self) -> float:
        """CVSS's exploitability from 0 to 1, less the attack vector, which the network decides."""
        return (0.44 / 0.77 if self.hard else 1) * _PRIVILEGE[self.privilege] / 0.85 * (0.73 if self.user_action else 1)


def vector_of(flaw: Stated) -> Vector | None:
    texts = [vector_text(flaw.metrics)] if flaw.metrics else []
    texts += sorted(flaw.other_vectors, key=lambda text: not text.startswith("CVSS:4"))
    return next(filter(None, map(read_vector, texts)), None)


@lru_cache(maxsize=10_000)
def read_vector(text: str) -> Vector | None:
    given = dict(part.partition(":")[::2] for part in text.strip("()").split("/"))
    if given.get("AV") not in ACCESS:
        return None
    if "Au" in given:
        losses = "".join(given.get(name, "N") for name in "CIA")
        # Taking over a program that is not root is scored as a partial loss of all three.
        usual = "HHH" if losses == "PPP" else losses.replace("C", "H").replace("P", "L")
        privilege = "N" if given["Au"] == "N" else "L"
        vector = Vector("2", given["AV"], given.get("AC") == "H", privilege, False, usual, losses == "CCC")
    else:
        losses = "".join(given.get(name) or given.get(f"V{name}", "N") for name in "CIA")
        hard = given.get("AC") == "H" or given.get("AT") == "P"
        version = given.get("CVSS", "3")[:1]
        vector = Vector(version, given["AV"], hard, given.get("PR", ""), given.get("UI", "N") != "N", losses)
    sound = vector.privilege in PRIVILEGE and len(vector.losses) == 3 and set(vector.losses) <= _IMPACT.keys()
    return vector if sound else None
