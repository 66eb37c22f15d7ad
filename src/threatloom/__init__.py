"""Threatloom: what do I fix first, and why?"""

__version__ = "0.1.0"
