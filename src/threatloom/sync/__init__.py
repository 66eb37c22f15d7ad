"""Bringing feeds into the graph."""
