"""Which flaws are alike, and why. It needs no index but the graph's own."""
