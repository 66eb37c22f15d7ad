"""Labelled text, from the public corpora and from users' own files."""
