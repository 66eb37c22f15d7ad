"""The affected versions that a flaw's description gives in its prose."""

import re
from collections.abc import Collection

from threatloom.feeds.version_prose import read_prose
from threatloom.ontology.facts import Span
from threatloom.ontology.names import fold

_VERSION = r"[vV]?[0-9]+(?:\.[0-9a-zA-Z*]++|[-_][0-9a-zA-Z]++|[a-zA-Z][0-9a-zA-Z]*+|\([\w.]+\))*+"
_BOUND = (
    r"versions?|before|prior|to|through|thru|up|upto|including|excluding|but|not|from|since|starting|with|after|earlier|below|"
    r"lower|older|less|later|than|equal|previous|above"
)
_GLUE = rf"(?:{_BOUND}|and|or|all|releases?)\b|[<>]=?|[≤≥=,;]"
_RUN = re.compile(rf"(?<![\w./-])(?:(?:{_GLUE}|{_VERSION}(?![\w/%]))\s*+)++", re.IGNORECASE)
_IS_VERSION = re.compile(rf"(?<![\w.]){_VERSION}")
_BOUNDED = re.compile(rf"\b(?:{_BOUND})\b|[<>≤≥]", re.IGNORECASE)
_SPEAKS_OF_VERSIONS = re.compile(
    r"[0-9]\.[0-9xX]|\bv[0-9]|versions? |<|(?:before|prior to|through) [0-9]", re.IGNORECASE
)
_DANGLING = re.compile(
    r"^(?:\s|[,;]|(?:and|or|to|with|but|not|than)\b)++|(?:\s|[,;]|\b(?:and|or|to|with|but|not|from|all|after|since))++$",
    re.IGNORECASE,
)
_REWORDED = (
    (re.compile(r"up to,? and including,?", re.IGNORECASE), "through"),
    (re.compile(r"from n/a,? |\([Aa]ll versions"), " "),
    (re.compile(r"(?<=versions) that are affected are|(?<=version) that is affected is"), ""),
    (re.compile(r"\b[vV]\. ?[vV]?(?=[0-9])"), "v"),
    (re.compile(r"(?<=[0-9])/(?=[0-9]+\.)"), ", "),
    (re.compile(r"\b(?:CVSS[: v]*[0-9.]+|(?:base )?score:? [0-9.]+|CVE-[0-9-]+)", re.IGNORECASE), "#"),
    (re.compile(r"(?<=[0-9])\s*[-\u2013]\s+(?=[0-9])"), " through "),
)
_SAYS_FIXED = re.compile(r"\b(?:fixed|patched|resolved|addressed|upgrad\w+|updat(?:e|ing)(?= to))\b[^.;]{0,60}$", re.I)
_THEN_FIXED = re.compile(
    r"(?:\w+ ){0,3}(?:fix(?:es)?|patch(?:es)?|resolves?|address(?:es)?|(?:un|not )affected|not vulnerable)\b", re.I
)
_NAME_BEFORE = 12
"""How many letters may stand between a product's name and its versions."""


def described_versions(text: str, names: Collection[str], *, only_named: bool = False) -> list[Span]:
    """Where some follow one of the product's folded `names`, only those: others are of other products.

    Without any range, a version that is said to have the fix gives one.
    """
    for pattern, plain in _REWORDED:
        text = pattern.sub(plain, text)
    own: list[Span] = []
    others: list[Span] = []
    bare: list[Span] = []
    fixes: list[Span] = []
    for run in _RUN.finditer(text):
        said, before = _DANGLING.sub("", run[0]), text[max(run.start() - 100, 0) : run.start()]
        if not _SPEAKS_OF_VERSIONS.search(said) or not _IS_VERSION.search(said):
            continue
        if _SAYS_FIXED.search(before) or _THEN_FIXED.match(text, run.end()):
            fixes += [Span(before=fix.lstrip("vV")) for fix in _IS_VERSION.findall(said) if "." in fix]
            continue
        spans = read_prose(said)
        named = any(name in fold(before)[-len(name) - _NAME_BEFORE :] for name in names)
        if named or _BOUNDED.search(said):
            (own if named else others).extend(spans)
        elif not before.rstrip().rpartition(" ")[2].islower():  # it follows some name, unlike "over 802.11 frames"
            bare += spans
    if only_named:
        return own
    spans = tuple(own or others or bare)
    return [*spans, *(fixes if all(span.version for span in spans) else ())]
