"""How alike two techniques read in ATT&CK. Few flows exist, so each must also speak for techniques like its own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from threatloom.anticipate.matrix import Array, Matrix
from threatloom.ontology.names import words


def likeness_of(matrix: Matrix) -> Array:
    """(2, parents, parents): the TF-IDF cosines of their descriptions, and of their procedure examples."""
    texts: list[list[list[str]]] = [[[] for _ in matrix.parents] for _ in range(2)]
    described = ((key, f"{matrix.known[key].name} {matrix.known[key].summary}") for key in matrix.techniques)
    examples = (pair for used in matrix.uses.values() for pair in used.items())
    for own, pairs in zip(texts, (described, examples), strict=True):
        for technique, text in pairs:
            own[matrix.places([technique])[0]].append(text)
    return np.stack([_cosines([" ".join(parts) for parts in own]) for own in texts])


def _cosines(texts: Sequence[str]) -> Array:
    counts = [Counter(words(text)) for text in texts]
    spread = Counter(word for count in counts for word in count)
    columns = {word: column for column, word in enumerate(word for word in spread if spread[word] > 1)}
    weights = np.zeros((len(texts), len(columns)), np.float32)
    for row, count in zip(weights, counts, strict=True):
        kept = [word for word in count if word in columns]
        row[[columns[word] for word in kept]] = 1 + np.log([count[word] for word in kept])
    weights *= np.log(len(texts) / np.array([spread[word] for word in columns], np.float32))
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
    return np.asarray(weights @ weights.T)
