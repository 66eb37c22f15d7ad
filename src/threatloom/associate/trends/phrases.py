"""What a series shows, in words, for the screen and the picture."""

from threatloom.associate.trends.report import Burst, Growth, Season, Trends


def title_of(trends: Trends) -> str:
    return f"{trends.subject} {trends.name}".strip() if trends.subject else "All CVEs"


def growth_text(growth: Growth) -> str:
    interval = f"{growth.low:+z.0%} to {growth.high:+z.0%}"
    if growth.direction == "unclear":
        return f"no clear trend ({interval} a year)"
    return f"{growth.direction}, {growth.yearly:+.0%} a year ({interval})"


def season_text(season: Season) -> str:
    peak = f"{season.peak} of the month, and two days on" if season.period == "month" else season.peak
    return f"{peak}: {season.share:.0%} ({season.even_share:.0%} expected)"


def burst_text(burst: Burst) -> str:
    first, last = (day[:7] if burst.scale == "month" else day for day in (burst.start, burst.end))
    expected = f"{burst.expected:,.0f}" if burst.expected >= 1 else "under 1"
    mostly = f"; mostly {burst.mostly}" if burst.mostly else ""
    return f"{first if first == last else f'{first} to {last}'}: {burst.count:,} ({expected} expected){mostly}"


def main_bursts(bursts: list[Burst], most: int) -> list[Burst]:
    """The most surprising, each at the one scale that shows it best, in order of time."""
    kept: list[Burst] = []
    for burst in bursts:
        if not any(burst.start <= other.end and other.start <= burst.end for other in kept):
            kept.append(burst)
    return sorted(kept[:most], key=lambda burst: burst.start)
