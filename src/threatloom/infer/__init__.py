"""Estimates of what the feeds leave out. They are marked `inferred`, and never stand over a stated fact."""
