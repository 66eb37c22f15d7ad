"""What may leave the team."""

import re

from threatloom.assess.ranking import shareable

_REPORT = re.compile(r"REPORT:[0-9a-f]+")


def shared_reasons(why_ranked: str) -> str:
    """A restricted report's id is a hash of its text, so whoever holds a copy could tell that the team has read it."""
    reasons = shareable(why_ranked)
    return reasons if reasons == why_ranked else _REPORT.sub("REPORT:withheld", reasons)
