"""Sets of small numbers as the bits of an integer, so that one operation handles tens of thousands of members."""

from collections.abc import Iterable, Iterator


def bitset(members: Iterable[int], size: int) -> int:
    octets = bytearray(size // 8 + 1)
    for member in members:
        octets[member >> 3] |= 1 << (member & 7)
    return int.from_bytes(octets, "little")


def members(bits: int) -> Iterator[int]:
    """Greatest first."""
    while bits:
        member = bits.bit_length() - 1
        yield member
        bits ^= 1 << member


def tiers(weighted: Iterable[tuple[int, int]], among: int) -> Iterator[int]:
    """Each member earns the weights of the sets that hold it. Yield those that earn alike, from most to least."""
    digits: list[int] = []  # digits[n] holds the members whose total has bit n set
    reached = 0
    for bits, weight in weighted:
        reached |= bits
        for start in members(weight):
            digits += [0] * (start - len(digits))
            carry, place = bits, start
            while carry and place < len(digits):
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
            if carry:
                digits.append(carry)
    pending = [(among & reached, len(digits))]
    while pending:
        tier, place = pending.pop()
        if tier and not place:
            yield tier
        elif tier:
            greater = tier & digits[place - 1]
            pending += [(tier ^ greater, place - 1), (greater, place - 1)]
