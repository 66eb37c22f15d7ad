"""The methods that `train read` offers. Those with a suffix are the papers' ablations."""

from msgspec.structs import replace

from threatloom.extract.model.card import Recipe

_SAPCL, _PIPELINE = Recipe("sapcl", epochs=20), Recipe("pipeline", encoder="", epochs=20)
_PLAIN = replace(_SAPCL, syntax="none", prototypes=False)

METHODS = {
    "spans": Recipe("spans"),
    "sapcl": _SAPCL,
    "spn": replace(_PLAIN, focal=False, iou_cost=False),
    "pipeline": _PIPELINE,
    "pipeline-characters": replace(_PIPELINE, by_character=True),
    "pipeline-no-dictionary": replace(_PIPELINE, dictionary=False),
    "sapcl-no-syntax": replace(_SAPCL, syntax="none"),
    "sapcl-no-prototypes": replace(_SAPCL, prototypes=False),
    "sapcl-neither": _PLAIN,
    "sapcl-gcn": replace(_SAPCL, syntax="gcn"),
    "sapcl-random-encoder": replace(_SAPCL, pretrained=False),
    **{f"sapcl-depth-{depth}": replace(_SAPCL, syntax_layers=depth) for depth in (1, 3, 4)},
}
