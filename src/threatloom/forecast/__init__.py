"""Exploitation within 30 days."""
