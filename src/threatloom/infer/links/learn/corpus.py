"""Descriptions as the neural encoders take them: runs of word numbers, and a word2vec vector for each word."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from zlib import crc32

import numpy as np

from threatloom.infer.links.graph import Floats, Ints, Node
from threatloom.infer.links.wording import Wording, read_words

MAX_WORDS = 64
WORD_WIDTH = 100


class Corpus:
    """Each view of the texts is made when a method first asks for it."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self.nodes)

    @cached_property
    def words(self) -> Ints:
        """A row for each node, padded with word 0."""
        sentences, numbers = self._read
        words = np.zeros((len(sentences), MAX_WORDS), np.int32)
        for line, sentence in zip(words, sentences, strict=True):
            line[: len(sentence)] = [numbers[word] for word in sentence]
        return words

    @cached_property
    def vectors(self) -> Floats:
        """Centred, and of length one, but for the padding's zeros."""
        from gensim.models import Word2Vec

        sentences, numbers = self._read
        vectors = np.zeros((len(numbers) + 1, WORD_WIDTH), np.float32)
        if numbers:
            model = Word2Vec(sentences, vector_size=WORD_WIDTH, min_count=1, workers=1, sg=1, epochs=3, hashfxn=_hash)
            centred = model.wv[list(numbers)] - model.wv.vectors.mean(0)
            vectors[1:] = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
        return vectors

    @cached_property
    def _read(self) -> tuple[list[list[str]], dict[str, int]]:
        """A word in one text alone links nothing, so it is dropped with the stop words."""
        from gensim.parsing.preprocessing import STOPWORDS

        distinct = (dict.fromkeys(read_words(node.text)) for node in self.nodes)
        texts = [[sys.intern(word) for word in text if word not in STOPWORDS][:MAX_WORDS] for text in distinct]
        shared = [word for word, count in Counter(chain.from_iterable(texts)).items() if count > 1]
        numbers = {word: number for number, word in enumerate(shared, 1)}
        return [[word for word in text if word in numbers] for text in texts], numbers


def _hash(word: str) -> int:
    return crc32(word.encode())
