"""Similar flaws, the paths that explain them, and trends."""
