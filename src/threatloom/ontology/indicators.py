"""Addresses and hashes from reports. Their ids are defanged, so that no terminal or page makes a link of one."""

import re

DOT = r"(?:\[\.\]|\(\.\)|\{\.\}|\[dot\]|\(dot\))"
AT = r"(?:\[@\]|\[at\]|\(at\))"
_REFANGS = ((DOT, "."), (AT, "@"), (r"\[:\]", ":"), (r"\[://\]", "://"), (r"^hxxp", "http"), (r"^fxp", "ftp"))
_PARTS = r"((?:[a-zA-Z]+://)?[^/?#]*)(.*)"


def refang(written: str) -> str:
    """One spelling for each indicator. Only a URL's path keeps its letter case."""
    for mark, meant in _REFANGS:
        written = re.sub(mark, meant, written, flags=re.IGNORECASE)
    return re.sub(_PARTS, lambda found: found[1].lower() + found[2], written, count=1)


def indicator_id(written: str) -> str:
    return "IOC:" + re.sub(_PARTS, lambda m: unlinked(m[1]).replace(".", "[.]") + m[2], refang(written), count=1)


def unlinked(text: str) -> str:
    """A report's words, with no URL left that a click would open."""
    return re.sub(r"(?i)(?:ht|f)tp(?=s?://)", lambda found: "hxxp" if len(found[0]) == 4 else "fxp", text)
