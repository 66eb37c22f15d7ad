"""From inventories to findings and a plan."""
