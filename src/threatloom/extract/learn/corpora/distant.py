"""Labels that follow from what the feeds state: ATT&CK's procedure sentences, and the descriptions of CVEs."""

import random
import re
import sqlite3

from threatloom.extract.document import ADVERSARIES, Document, Sentence, Source
from threatloom.extract.learn.corpora.labelled import Split
from threatloom.extract.lexicon import Lexicon
from threatloom.extract.model.passage import RELATIONS, TECHNIQUES, Link, Passage
from threatloom.extract.model.words import Words
from threatloom.extract.names import find_names
from threatloom.extract.versions import first_version, versions_of, without_version
from threatloom.infer.stated import Stated, read_stated
from threatloom.ontology.names import fold

_USES = """SELECT head.key, tail.key, tail.kind, coalesce(evidence, '') FROM claim
    JOIN node AS head ON head.id = claim.head JOIN node AS tail ON tail.id = claim.tail
    JOIN record ON record.id = claim.record
    WHERE relation = 'uses' AND basis = 'stated' AND claim.retired IS NULL AND feed LIKE 'attack-%' ORDER BY 1, 2"""
_DEFINITIONS = """SELECT key, name, summary FROM node JOIN record ON record.node = node.id
    WHERE kind = 'technique' AND feed = 'attack-enterprise' AND retired IS NULL AND status = '' ORDER BY key"""
_SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{2}\.)\s+(?=[A-Z])|\n")
_LONGEST = 400
_IN_A_DESCRIPTION = frozenset({"product", "actor", "malware", "tool"})
"""A description names no threat, which teaches the model that not every odd name is one."""
_SINCE = "2019"
"""The corpus that software names are scored on holds earlier descriptions."""


def definitions(db: sqlite3.Connection) -> list[Passage]:
    """Each current enterprise technique's name, and the start of its description."""
    return [
        Passage(text[:_LONGEST], techniques={technique: 1}, complete=frozenset({TECHNIQUES}))
        for technique, name, summary in db.execute(_DEFINITIONS)
        for text in (name, _SENTENCE_END.split(summary)[0])
        if text.strip()
    ]


def procedures(db: sqlite3.Connection) -> Split:
    """Their names are found as `read` finds them. A sentence's subject uses its software if ATT&CK says so."""
    rows, lexicon = db.execute(_USES).fetchall(), Lexicon(db)
    stated = {(head, tail) for head, tail, _, _ in rows}
    passages: dict[tuple[str, str], Passage] = {}
    for head, technique, kind, evidence in rows:
        if kind != "technique" or not 20 < len(text := " ".join(evidence.split())) < _LONGEST:
            continue
        if (head, text) not in passages:
            sentence = Sentence(0, text, "prose")
            find_names(lexicon, Document(Source(text), text, [], sentences=[sentence]))
            spans = [sentence.span_of(each) for each in sentence.mentions if each.kind in ADVERSARIES]
            ids = [each.id for each in sentence.mentions if each.kind in ADVERSARIES]
            is_clear = ids[:1] == [head] and len(ids) > 1 and all((head, each) in stated for each in ids[1:])
            links = [Link(spans[0], "uses", tail) for tail in spans[1:]] if is_clear and len(ids) == 2 else []
            passages[head, text] = Passage(text, spans, links, {}, frozenset([TECHNIQUES, *[RELATIONS] * bool(links)]))
        passages[head, text].techniques[technique] = 1
    return Split.by((head, passage) for (head, _), passage in passages.items())


def products(db: sqlite3.Connection, most: int) -> Split:
    """Sentences in which the first version follows a product that NVD lists, and others with no name at all."""
    query = "SELECT DISTINCT node FROM record WHERE published >= ? AND feed = 'nvd' AND retired IS NULL ORDER BY node"
    keys = [key for (key,) in db.execute(query, [_SINCE])]
    flaws = read_stated(db, random.Random(0).sample(keys, min(most, len(keys)))).values()
    found: dict[tuple[str, bool], Passage] = {}
    for flaw in flaws:
        for text in _SENTENCE_END.split(flaw.text)[:3] if flaw.products else ():
            if 0 < len(text.strip()) < _LONGEST and (passage := _with_products(text, flaw)):
                found[flaw.products[0], bool(passage.entities)] = passage  # some products have a thousand alike
    return Split.by((product, passage) for (product, _), passage in found.items())


def _with_products(text: str, flaw: Stated) -> Passage | None:
    words, spans = Words.of(text), []
    vendors = {fold(product.split(":")[0]) for product in flaw.products}
    names = {fold(product.split(":")[1].removesuffix("_firmware")) for product in flaw.products}
    names |= {vendor + name for vendor in vendors for name in names}
    keys, first = list(map(fold, words.texts)), 0
    while first < len(keys):
        lasts = [
            last
            for last in range(first, min(first + 9, len(keys)))
            if keys[last] and "".join(keys[first : last + 1]) in names
        ]
        if keys[first] and lasts:
            last = lasts[-1] + (keys[lasts[-1] + 1 : lasts[-1] + 2] in (["plugin"], ["module"], ["kernel"]))
            span = words.span(first, last, "product")
            spans.append(span._replace(end=span.start + len(without_version(text[span.start : span.end]))))
            first = last
        first += 1
    version, versions = first_version(text), [start for _, start, _ in versions_of(text, [span.end for span in spans])]
    is_plain = not spans and version is None and not re.search(r" [A-Z][a-z]", text)
    # A capital before the name may belong to it, in a spelling that CPE does not have.
    is_whole = not any(re.search(r"\b(?!The |In |An? |On )[A-Z]\w* $", text[: span.start]) for span in spans)
    return (
        Passage(text, spans, complete=_IN_A_DESCRIPTION)
        if is_plain or (is_whole and versions[:1] == [version])
        else None
    )
