"""A second opinion from an LLM: its candidates are validated, then fused with the base model's. `tuning` is apart."""

from threatloom.infer.consult.consultant import Consultant, Encode, Guesses
from threatloom.infer.consult.fusion import Fused, Weights, load_weights

__all__ = ["Consultant", "Encode", "Fused", "Guesses", "Weights", "load_weights"]
