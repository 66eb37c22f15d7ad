"""The SQLite store, and the look-ups that read it."""
