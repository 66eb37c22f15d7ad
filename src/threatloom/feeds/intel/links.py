"""The words with which STIX and MISP link two things, as the graph's relations."""

from threatloom.ontology.records import Claim, edge
from threatloom.ontology.schema import permits

# The relations that a word may mean. The first that fits the two ends is taken.
_MEANINGS = {
    "attributed-to": ("attributed_to",),
    "duplicate-of": ("similar_to",),
    "exploits": ("exploits",),
    "indicates": ("indicates",),
    "located-at": ("located_in",),
    "mitigates": ("mitigates",),
    "originates-from": ("located_in",),
    "remediates": ("mitigates",),
    "similar": ("similar_to",),
    "subtechnique-of": ("subtechnique_of",),
    "targets": ("targets", "exploits"),
    "variant-of": ("variant_of",),
    **dict.fromkeys(["uses", "deploys", "delivers", "drops", "dropped", "downloads"], ("uses", "exploits")),
}
_PASSIVE = {"used-by": "uses", "dropped-by": "drops", "is-deployed-by": "deploys"}


def link(source: str, word: str, target: str, *, public: str = "", evidence: str = "") -> Claim:
    """A word that fits no relation gives `related_to`, and is kept in the evidence."""
    word = word.strip().lower()
    head, tail = (target, source) if word in _PASSIVE else (source, target)
    for relation in _MEANINGS.get(_PASSIVE.get(word, word), ()):
        if permits(head, relation, tail):
            return edge(head, relation, tail, public=public, evidence=evidence)
    said = ": ".join(filter(None, ["" if word == "related-to" else word, evidence]))
    return edge(source, "related_to", target, public=public, evidence=said)
