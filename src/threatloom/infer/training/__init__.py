"""Fitting the default model. Nothing here is needed to run it."""
