"""Link prediction: the edges that a node is likely to be missing. Only `training` and `learn` need PyTorch."""

from pathlib import Path

MODEL_FILE = "links.npz"


def is_trained(folder: Path) -> bool:
    return (folder / MODEL_FILE).is_file()
