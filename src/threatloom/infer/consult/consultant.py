"""Asks, validates and fuses, one description at a time."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from threatloom.infer.consult.fusion import Candidate, Fused, Weights, fuse
from threatloom.infer.consult.grounding import ground, own_text
from threatloom.infer.consult.question import MAX_CHARACTERS, suggestions
from threatloom.llm import Client
from threatloom.ontology.wording import counted

Encode = Callable[[Sequence[str]], NDArray[Any]]
"""Gives a row of unit length for each text."""
Guesses = Mapping[str, Mapping[str, float]]
"""Relation -> node id -> confidence. The LLM is asked about the relations present, even those with no guess."""


@dataclass
class Consultant:
    db: sqlite3.Connection
    client: Client
    encode: Encode
    weights: Mapping[str, Weights] = field(default_factory=dict)
    suggested: int = field(default=0, init=False)
    discarded: int = field(default=0, init=False)
    """Suggestions that the ontology, the graph or the encoder ruled out."""

    def fuse(self, description: str, base: Guesses, *, restricted: bool = False) -> dict[str, list[Fused]]:
        """Best first. Without a usable answer, these are the base model's guesses, unchanged."""
        offered = self.candidates(description, base, restricted=restricted)
        fused = {}
        for relation, guesses in base.items():
            weights = self.weights.get(relation, Weights()) if relation in offered else Weights()
            candidates = offered.get(relation, [])
            self.discarded += sum(candidate.similarity < weights.least_similarity for candidate in candidates)
            fused[relation] = fuse(guesses, candidates, weights, self.client.settings.model)
        return fused

    def candidates(self, description: str, base: Guesses, *, restricted: bool = False) -> dict[str, list[Candidate]]:
        """What the ontology and the graph allow of the model's answer, measured by the encoder. Empty without one."""
        text = description.strip()[:MAX_CHARACTERS]
        places: dict[str, dict[str, int]] = {}
        for relation, suggested in (suggestions(self.client, text, base, restricted) or {}).items():
            places[relation] = {}
            for place, suggestion in enumerate(suggested, 1):
                self.suggested += 1
                if node_id := ground(self.db, relation, suggestion, text, base[relation]):
                    places[relation].setdefault(node_id, place)
                else:
                    self.discarded += 1
        similar = self._similarities(text, [node_id for found in places.values() for node_id in found])
        return {
            relation: [Candidate(node_id, place, similar[node_id]) for node_id, place in found.items()]
            for relation, found in places.items()
        }

    def notes(self) -> list[str]:
        """For stderr, at the end of a run."""
        usage = self.client.usage
        notes = [f"{usage.summary()} Discarded {self.discarded:,} of {counted(self.suggested, 'suggestion')}."]
        if self.suggested and not self.weights:
            notes.append(
                "This LLM is not tuned, so it changes no confidence; run `threatloom train infer --method llm`."
            )
        return notes + usage.warnings()

    def _similarities(self, text: str, ids: list[str]) -> dict[str, float]:
        if not ids:
            return {}
        vectors = self.encode([text, *(own_text(self.db, node_id) for node_id in ids)])
        return dict(zip(ids, (vectors[1:] @ vectors[0]).clip(0, 1).tolist(), strict=True))
