"""Where the forecaster's weights are. Nothing here imports a numeric library."""

from pathlib import Path

from threatloom.infer.model_file import models_folder

SHIPPED = Path(__file__).parent / "shipped"
"""Each file is named for the last day that it knows of."""
FORMAT = 1
"""Of a model's file, and of the features that it expects."""


def own_path(graph: Path) -> Path:
    return models_folder(graph) / "forecast.npz"


def past_path(graph: Path) -> Path:
    """Of the last model that was fitted only to answer for a past day."""
    return models_folder(graph) / "forecast-past.npz"


def shipped_path(as_of: str | None = None) -> Path | None:
    """The newest that knows of nothing after that day."""
    return max((path for path in SHIPPED.glob("*.npz") if path.stem <= (as_of or "9")), default=None)
