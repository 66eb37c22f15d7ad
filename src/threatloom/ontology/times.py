"""Times, kept everywhere as UTC text that sorts: 2024-04-12T06:55:00.000."""

from datetime import UTC, datetime


def utc(text: str) -> str:
    """Normalise an ISO 8601 date or time; one without a zone is UTC. Raise ValueError for anything else.

    No time, or the zero time that Go writes, gives "".
    """
    if not text or text.startswith("0001-"):
        return ""
    return stamp(datetime.fromisoformat(text.strip()))


def stamp(moment: datetime) -> str:
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return moment.isoformat(timespec="milliseconds")[:23]


def now() -> str:
    return stamp(datetime.now(UTC))


def days_since(time: str) -> int:
    return max(0, (datetime.fromisoformat(now()) - datetime.fromisoformat(time)).days)
