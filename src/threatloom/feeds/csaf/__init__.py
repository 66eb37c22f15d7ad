"""Vendors' advisories and VEX documents in CSAF."""

from threatloom.feeds.csaf import reader

READERS = (reader,)
