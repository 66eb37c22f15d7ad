"""Other databases' names for flaws, actors and malware."""

from threatloom.feeds.intel import cnvd, misp, stix

READERS = (cnvd, misp, stix)
