"""Fitting a forecaster. Only `gat` needs PyTorch."""
