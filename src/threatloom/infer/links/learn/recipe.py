"""What sets one embedding method apart from another."""

from typing import Literal

from msgspec import Struct


class Recipe(Struct, frozen=True):
    interaction: str
    encoder: Literal["lookup", "average", "cnn", "gat"] = "lookup"
    width: int = 100
    """Of the structural vector. A description's is added to it."""
    epochs: int = 40
    batch: int = 1024
    rate: float = 0.08
    decay: float = 0.003
    dense_rate: float = 0.02
    """Of the matrices that all nodes share."""
    relation_spread: float = 0.1
    """Of the first relation vectors. Factors and angles need more than translations do."""

    adversarial: bool = False
    multitask: bool = False
    curriculum: bool = False

    word2vec: bool = True
    """Whether word vectors start from word2vec, or at random."""
    word_rate: float = 0.3
    """Zero keeps them as they started."""
    tail_dropout: float = 0
    """How often the end of a description's vector is cut off in training."""
    layers: int = 2
    """Of graph attention."""
