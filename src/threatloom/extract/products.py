"""Software that a report names, with its versions."""

import re
from dataclasses import replace

from threatloom.extract.document import Document, Mention, Sentence
from threatloom.extract.lexicon import Lexicon
from threatloom.extract.model.passage import Passage, Span
from threatloom.extract.versions import first_version, versions_of, without_version

_LIKELY = 0.5
_A_LABEL = re.compile(r"(?i)(?:affected|fixed|patched|tested|vendor|vulnerable)\b")


def find_products(lexicon: Lexicon, document: Document) -> Document:
    """A product that the graph lacks needs a version to count. It gets no node, since no flaw could match it."""
    for sentence in document.sentences:
        names = {}
        for span in _products(sentence):
            written = sentence.text[span.start : span.end]
            short = without_version(written)
            node = lexicon.product(written) or lexicon.product(short)
            mention = sentence.mention_of(Span(span.start, span.start + len(short), "product"), node)
            has_version = any(versions_of(sentence.text, [span.start + len(short)]))
            if (node or has_version) and sentence.add(mention):
                names[span.start + len(short)] = mention
        for name_end, start, end in versions_of(sentence.text, list(names)):
            _add_version(sentence, Span(start, end, "version"), names[name_end])
    return document


def _add_version(sentence: Sentence, span: Span, product: Mention) -> None:
    """One of four parts looks like an IP address, and right after the name of one of the graph's products is none."""
    is_next = product.id and sentence.start + span.start == product.end + 1
    mistaken = ("address", "indicator") if is_next else ("address",)
    sentence.mentions = [m for m in sentence.mentions if not (m.kind in mistaken and span.overlap(sentence.span_of(m)))]
    sentence.add(replace(sentence.mention_of(span), of=product.name))


def _products(sentence: Sentence) -> list[Span]:
    """A version after a name settles the model's doubts, even if it took the name for a company's."""
    text, spans = sentence.text, []
    for span in sentence.answer.entities if sentence.answer else ():
        if (
            span.kind in ("product", "organization")
            and not sentence.mention_at(span)
            and not _A_LABEL.match(text, span.start)
        ):
            name_end = span.start + len(without_version(text[span.start : span.end]))
            version = next((text[start:end] for _, start, end in versions_of(text, [name_end])), "")
            if first_version(version) is not None:
                spans.append(span._replace(confidence=1 + span.confidence))
            elif span.kind == "product":
                spans.append(span)
    return Passage(text, spans).sure_entities(_LIKELY)
