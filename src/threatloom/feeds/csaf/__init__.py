"""Vendors' advisories and VEX documents in CSAF."""

READERS = ()
