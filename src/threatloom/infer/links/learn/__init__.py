"""Fitting and evaluating link predictors, in PyTorch."""
