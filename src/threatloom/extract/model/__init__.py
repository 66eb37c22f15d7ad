"""Trained models as `read` uses them. Training is in `extract.learn`."""
