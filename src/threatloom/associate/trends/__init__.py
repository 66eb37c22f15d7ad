"""When flaws are disclosed, exploited and fixed."""
