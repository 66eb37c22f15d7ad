"""The attacker's next technique."""
