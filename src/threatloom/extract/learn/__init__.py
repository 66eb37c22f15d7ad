"""Training the reading models. It needs the `train` extra."""
