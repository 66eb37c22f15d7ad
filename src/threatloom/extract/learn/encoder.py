"""A pretrained transformer that gives one state for each word."""

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from threatloom.errors import InputError
from threatloom.extract.model.card import Recipe
from threatloom.extract.model.pieces import Cutter
from threatloom.extract.model.spans import Floats
from threatloom.extract.model.words import SHAPES


class Encoder(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        try:
            # On a CPU, the fused attention's backward pass is slow in bfloat16, and so is drawing its dropout.
            config = AutoConfig.from_pretrained(
                recipe.encoder, attention_probs_dropout_prob=0.0, attn_implementation="eager"
            )
            self.tokenizer: str = AutoTokenizer.from_pretrained(recipe.encoder).backend_tokenizer.to_str()
            self.transformer = (
                AutoModel.from_pretrained(recipe.encoder, config=config)
                if recipe.pretrained
                else AutoModel.from_config(config)
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the encoder {recipe.encoder!r}: {str(error).splitlines()[0]}") from error
        self.cutter, self.size = Cutter(self.tokenizer), config.hidden_size
        self.shapes = nn.Embedding(SHAPES, self.size)
        nn.init.zeros_(self.shapes.weight)
        self.transformer.get_input_embeddings().requires_grad_(not recipe.pretrained)
        if recipe.frozen:
            self.requires_grad_(False)

    def forward(self, pieces: Tensor, shapes: Tensor, words: Tensor) -> Tensor:
        embedded = self.transformer.get_input_embeddings()(pieces) + self.shapes(shapes)
        seen = (shapes == 0)[:, None, None, :] * -1e4
        states = self.transformer(inputs_embeds=embedded, attention_mask=seen).last_hidden_state.flatten(0, 1)
        both: Tensor = nn.functional.embedding(words[..., 0], states) + nn.functional.embedding(words[..., 1], states)
        return both * (words[..., :1] > 0) / 2


def as_array(values: Tensor) -> Floats:
    return values.detach().float().cpu().numpy()


def at_words(states: Tensor, places: Tensor) -> Tensor:
    """`states` are texts by words by size, and `places` texts by any shape."""
    rows = torch.arange(states.shape[0], device=states.device) * states.shape[1]
    return nn.functional.embedding(places + rows.view(-1, *[1] * (places.dim() - 1)), states.flatten(0, 1))


def mean_of_words(states: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """From `start` to before `end`; zero if there are none."""
    sums = nn.functional.pad(states.float().cumsum(1), (0, 0, 1, 0))
    end = torch.maximum(start, end)
    return (at_words(sums, end) - at_words(sums, start)) / (end - start).clamp(min=1)[..., None]
