"""Writing a trained model. `spans` becomes int8 ONNX; the other methods keep their weights, and need PyTorch to run."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from threatloom.extract.learn.method import Method
from threatloom.extract.learn.span_pairs import SpanPairs
from threatloom.extract.learn.trainer import build, load_weights, weights_of
from threatloom.extract.model.card import Card
from threatloom.extract.model.passage import Passage
from threatloom.extract.model.pieces import batch_of
from threatloom.extract.model.readers import ENTITY_INPUTS, LINK_INPUTS
from threatloom.infer.archive import write_archive


def save(model: Method, path: Path, threshold: float, *, is_default: bool = False) -> None:
    arrays = _as_onnx(model) if isinstance(model, SpanPairs) else weights_of(model)
    write_archive(path, Card(model.recipe, model.labels, threshold, is_default, model.terms), arrays)


def revived(card: Card, arrays: Mapping[str, NDArray[Any]]) -> Method:
    model = build(card.recipe, card.labels)
    model.terms = card.terms
    load_weights(model, arrays)
    return model


def _as_onnx(model: SpanPairs) -> dict[str, NDArray[np.uint8]]:
    model.cpu().eval()
    items = model.prepare([Passage("One text."), Passage("And another that is longer.")])
    batch = [torch.tensor(each) for each in batch_of([item.prepared for item in items])]
    spans = torch.tensor([[[0, 0, 1], [1, 2, 1], [2, 2, 1]]] * 2)
    files = {
        "tokenizer": model.entities.encoder.tokenizer.encode(),
        "entities": _exported(model.entities, batch, ENTITY_INPUTS),
        "links": _exported(model.links, [model.entities(*batch)[0].detach(), batch[2], spans], LINK_INPUTS),
    }
    return {name: np.frombuffer(content, np.uint8) for name, content in files.items()}


def _exported(network: nn.Module, inputs: Sequence[Tensor], names: Sequence[str]) -> bytes:
    """Weights use seven of their eight bits, since the sums overflow on processors without VNNI."""
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        whole, small = Path(folder, "whole.onnx"), Path(folder, "small.onnx")
        axes = {name: [0, 1] for name in names}
        torch.onnx.export(network, tuple(inputs), whole, input_names=list(names), dynamic_axes=axes, dynamo=False)
        logging.disable(logging.WARNING)  # its advice goes to the root logger
        try:
            quantize_dynamic(whole, small, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return small.read_bytes()
