"""Attack chains: each flaw's conditions, the routes that they open through a network, and the fixes that cut them."""
