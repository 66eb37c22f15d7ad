"""What the graph talks about: kinds, relations, identifiers, scores and versions. Nothing here does I/O."""
