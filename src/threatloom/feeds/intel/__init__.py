"""Other databases' names for flaws, actors and malware."""

READERS = ()
