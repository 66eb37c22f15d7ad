"""The order of versions as industrial vendors write them: V7.4 SP1 Upd 4, SE2021MP5, FW 15."""

import re

from threatloom.ontology.versions import Scheme, Version, scheme_for

_LABEL = re.compile(r"^(?:firmware|(?!sp|hf)[a-z]{2}|[a-z]{3,}\d+(?= v))[ .]?v?(?=\d)")
# Other words sort by the alphabet, where an update would follow a service pack. V8.1 Upd5 is before V8.1 SP1.
_UPDATE = re.compile(r"(?<![a-z])upd(?:ate)?\.?(?= ?\d)")
_HOTFIX = re.compile(r"hotfix ?rev")


class _Equipment(Scheme):
    name = "equipment"
    has_updates = False  # "through 2018" is mended by 2018 SP1

    def is_patch(self, version: Version) -> bool:
        first = self.parse(".".join(map(str, version.numbers[: self.branch_parts])))
        return first is not None and first.key < version.key

    def _read(self, text: str) -> Version | None:
        spelt = text.lower().replace("_", " ").replace("service pack", "sp")
        spelt = _HOTFIX.sub("hotfix", _UPDATE.sub("patch", spelt))
        return self._tokenise(text, _LABEL.sub("", spelt))


_EQUIPMENT = _Equipment()


def equipment_scheme(node_id: str) -> Scheme:
    """A product's own scheme, where it has one."""
    own = scheme_for(node_id)
    return _EQUIPMENT if type(own) is Scheme and not node_id.startswith("pkg:") else own
