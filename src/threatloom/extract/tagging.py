"""Running the trained models over a document's prose. Later stages decide what to keep of their answers."""

import re
from itertools import islice

from threatloom.extract.document import Document, Sentence
from threatloom.extract.model.passage import REFERENT, Passage, Span
from threatloom.extract.model.readers import Readers
from threatloom.extract.names import MALWARE_WORDS

_REFERENT = re.compile(
    r"\b(?:[Tt]he|[Tt]his|[Tt]hese) "
    rf"(?:(?:threat )?(?:group|actors?|gang)|attackers?|adversary|operators|{MALWARE_WORDS})\b"
    r"(?! (?:behind|of|policy|author|fami|sample))|^They\b|^It\b"
)
_PLAIN_WORD = re.compile(r"(?<!\S)[A-Za-z][a-z]+[,.:;]?(?!\S)")
_VERSIONED = re.compile(r"[A-Za-z] (?:<=? ?|v)?\d{1,4}\.\d")
_AT_ONCE = 500


def run_models(readers: Readers, document: Document) -> Document:
    """The default model is told the mentions that the graph and the rules have found, and links those too."""
    sentences = (each for each in document.sentences if each.role != "code")
    kinds = set(readers.default.card.labels.kinds) - {"indicator"}
    while some := list(islice(sentences, _AT_ONCE)):
        prose = [each for each in some if _is_prose(each)]
        for sentence, answer in zip(prose, readers.default.read([_known(each, kinds) for each in prose]), strict=True):
            sentence.answer = answer
        if readers.own:
            for sentence, answer in zip(some, readers.own.read([Passage(each.text) for each in some]), strict=True):
                sentence.answer = sentence.answer or Passage(sentence.text)
                sentence.answer.links = [link for link in answer.links if link.confidence >= readers.own.card.threshold]
    return document


def _is_prose(sentence: Sentence) -> bool:
    """A line of a hex dump, or an address with a label, is not worth the time."""
    letters = sum(map(len, _PLAIN_WORD.findall(sentence.text)))
    return letters >= 8 and (
        letters >= 0.25 * len(sentence.text.replace(" ", "")) or bool(_VERSIONED.search(sentence.text))
    )


def _known(sentence: Sentence, kinds: set[str]) -> Passage:
    spans = [span for span in map(sentence.span_of, sentence.mentions) if span.kind in kinds]
    for found in _REFERENT.finditer(sentence.text) if REFERENT in kinds else ():
        if not any(each.start < found.end() + 2 and found.start() < each.end for each in spans):
            spans.append(Span(*found.span(), REFERENT))
    return Passage(sentence.text, spans)
