"""The weighted sum of the two opinions (eq. 17 of the dynamic knowledge graph paper), and the file of its weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from threatloom.errors import InputError
from threatloom.files import replacing
from threatloom.infer.consult.question import VERSION
from threatloom.llm import Client

Numbers = NDArray[np.float64]
_Share = Annotated[float, Meta(ge=0, le=1)]


class Candidate(NamedTuple):
    id: str
    place: int
    """In the model's list, from 1."""
    similarity: float


class Fused(Struct, frozen=True):
    id: str
    confidence: float
    reason: str = ""
    """What the LLM added, if anything."""
    accepted: bool | None = None
    """Whether the sum reaches the tuned threshold. None where the base model's guess stands, to be judged as ever."""


class Weights(Struct, frozen=True):
    """For one relation. The defaults give the LLM no say, so that it can only add to the end of the list."""

    beta: _Share = 0
    """The LLM's weight. The base model has the rest."""
    least_similarity: _Share = 0.2
    threshold: _Share = 0
    slope: Annotated[float, Meta(gt=0)] = 1
    offset: float = 0
    """With `slope`, turns the sum's log-odds into those of being right."""

    def score(self, base: Numbers, opinion: Numbers, similarity: Numbers) -> Numbers:
        return (1 - self.beta) * base + self.beta * opinion * (similarity >= self.least_similarity)

    def confidence(self, score: Numbers) -> Numbers:
        return 0.5 + 0.5 * np.tanh((self.slope * log_odds(score) + self.offset) / 2)


class Table(NamedTuple):
    """Both sides' candidates for one relation of one description, the base model's first."""

    ids: list[str]
    base: Numbers
    opinion: Numbers
    """The LLM's score. Few endpoints give probabilities, so it is the encoder's similarity over the place."""
    similarity: Numbers


def tabulate(base: Mapping[str, float], candidates: Sequence[Candidate]) -> Table:
    offered = {candidate.id: candidate for candidate in candidates}
    ids = list(dict.fromkeys([*sorted(base, key=lambda node_id: -base[node_id]), *offered]))
    similarity = np.array([offered[node_id].similarity if node_id in offered else 0.0 for node_id in ids])
    places = np.array([offered[node_id].place if node_id in offered else 1 for node_id in ids])
    return Table(ids, np.array([base.get(node_id, 0.0) for node_id in ids]), similarity / places, similarity)


def fuse(base: Mapping[str, float], candidates: Sequence[Candidate], weights: Weights, model: str) -> list[Fused]:
    valid = [candidate for candidate in candidates if candidate.similarity >= weights.least_similarity]
    note = "" if weights.beta else "; not weighed, as no tuning has shown that it helps"
    reasons = {each.id: f"suggested by {model}, similarity {each.similarity:.2f} to the text{note}" for each in valid}
    table = tabulate(base, valid)
    scores = weights.score(table.base, table.opinion, table.similarity)
    confidences = weights.confidence(scores) if weights.beta else scores
    fused = []
    for at in np.argsort(-scores, kind="stable"):
        node_id = table.ids[at]
        is_judged = weights.beta or node_id not in base
        accepted = bool(weights.beta and scores[at] >= weights.threshold) if is_judged else None
        fused.append(Fused(node_id, float(confidences[at]), reasons.get(node_id, ""), accepted))
    return fused


def log_odds(score: Numbers) -> Numbers:
    bounded = np.clip(score, 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def load_weights(folder: Path, client: Client) -> dict[str, Weights]:
    """By relation. Empty unless they were tuned for this model at this endpoint."""
    path = _path(folder, client)
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Weights])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, OSError) as error:
        raise InputError(f"{path} does not hold LLM weights ({error}); delete it, or tune again") from error


def save_weights(folder: Path, client: Client, weights: Mapping[str, Weights]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(_path(folder, client)) as file:
        file.write(msgspec.json.format(msgspec.json.encode(weights)))


def _path(folder: Path, client: Client) -> Path:
    return folder / f"llm-{VERSION}-{client.settings.identity}.json"
