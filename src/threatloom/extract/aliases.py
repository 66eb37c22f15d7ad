"""New names that a report itself gives as other names of one threat."""

import re

from threatloom.extract.document import ACTORS, ADVERSARIES, Document, Mention, Sentence
from threatloom.ontology.ids import NAMED

_ALSO = re.compile(
    r"[ ,(]*(?:(?:which|who) (?:is|was) )?"
    r"(?:(?:also|formerly|previously) (?:known as|tracked as|called|referred to as)|(?i:aka|a\.k\.a\.?)) "
    r"(?:(?!\b(?:is|was|has|have|[a-z]+ed)\b)[^();]){1,120}"
)


def join_aliases(document: Document) -> Document:
    """They take the id of the graph's node among them, or else the first one's. The graph's nodes are never joined."""
    same: dict[str, Mention] = {}
    for sentence in document.sentences:
        for mention in sentence.mentions:
            if len(names := _names_with(sentence, mention)) > 1:
                known = [each for each in names if not str(each.id).startswith(NAMED)]
                usual = same.get(str(mention.id)) or (known or names)[0]
                same |= {str(each.id): usual for each in names if each not in known and each is not usual}
    for mention in (each for sentence in document.sentences for each in sentence.mentions):
        if mention.id in same:
            mention.kind, mention.id = same[mention.id].kind, same[mention.id].id
    return document


def _names_with(sentence: Sentence, mention: Mention) -> list[Mention]:
    found = mention.kind in ADVERSARIES and mention.id and _ALSO.match(sentence.after(mention, 200))
    listed = (each for each in sentence.mentions if found and 0 < each.start - mention.end < found.end())
    alike = (each for each in listed if each.kind in ADVERSARIES and (each.kind in ACTORS) == (mention.kind in ACTORS))
    return [mention, *(each for each in alike if each.id)]
