"""The versions that follow a product's name: "before 2.4.1", "10.0.3 and earlier", "2016 SP2"."""

import re
from collections.abc import Iterator, Sequence

_NUMBER = (
    r"(?:[vVrR]|V\d+R|[Vv]er\.?)?\d++(?:[._-]?[A-Za-z]{0,6}\d++|\.[xX*]|[A-Za-z]\b|\(\w+\)|-?(?:beta|alpha|rc|dev))*+"
    r"(?![\w%/]|\[\.|-bit|-day)"
)
_EDITION = r"(?i:Service Pack|SP|SR|R|Update|Build|Patch|Hotfix|Beta|RC|Rev)"
_VERSION = rf"(?:Server |{_EDITION} ?)?{_NUMBER}(?: (?:{_EDITION} ?{_NUMBER}|Gold))*"
_BOUND = r"(?:before|prior to|through|up to(?:,? and including,?)?|(?:earlier|older|lower) than|below|from|since|<=?)"
_OPEN_END = r"(?:,? (?:and|or) (?:earlier|prior|before|below|previous|lower|older|later|above)(?! (?:to )?\d))?"
_BOUNDED = rf"(?:{_BOUND} ?(?:versions? )?)?{_VERSION}"
_PHRASE = re.compile(rf"(?<![\w.-]){_BOUNDED}(?: (?:and |or |to |- )?{_BOUNDED})*{_OPEN_END}")
_AFTER_A_NAME = re.compile(
    r"(?i)[)+]*(?: \([^()]{1,60}\))?[ ,:(]*(?:(?:plugin|module|component|extension|application|app|package|gem|library|"
    r"devices?|with|running|firmware|software|in|all|versions?|releases?|ver\.?|v\.?)[ ,:(]+)*"
)
_IN_A_LIST = re.compile(r"[ ,;()]*(?:(?:on|for) [\w ,]{1,32}?)?[ ,]*(?:(?:and|or) )?(?:versions? )?")
_A_TIME = re.compile(r"(?:since|from|before|through) (?:19|20)\d\d$|(?:19|20)\d\d[.-][01]\d[.-][0-3]\d$")


def versions_of(text: str, name_ends: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Where the name ends that each follows, and its own start and end."""
    for name_end, following in zip(name_ends, [*name_ends[1:], len(text)], strict=False):
        at, gap = name_end, _AFTER_A_NAME
        while (found := _PHRASE.search(text, at, following)) and gap.fullmatch(text, at, found.start()):
            if _A_TIME.match(found[0]) or (gap is _AFTER_A_NAME and text[at : found.start()].endswith(" in ")):
                break
            yield name_end, *found.span()
            at, gap = found.end(), _IN_A_LIST


def without_version(name: str) -> str:
    """Windows, of "Windows 10" and of "Windows Server 2016"."""
    found = _PHRASE.search(name, 1)
    return name[: found.start()].rstrip() if found and name[found.start() - 1] == " " else name


def first_version(text: str) -> int | None:
    """Where the first thing starts that can only be a version."""
    return next((found.start() for found in _PHRASE.finditer(text) if re.search(r"\d\.\w", found[0])), None)
