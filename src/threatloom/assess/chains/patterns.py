"""Attack patterns that recur: a kind of flaw that enables another, among one product's exploited flaws."""

from collections import defaultdict
from itertools import permutations
from statistics import fmean

from threatloom.assess.chains import gains
from threatloom.assess.chains.candidates import own_products
from threatloom.assess.chains.joins import join
from threatloom.assess.chains.pairs import days_apart
from threatloom.assess.chains.partners import LIKELY, Finder
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.results import Pattern
from threatloom.graph.flaws import perhaps_exploited, read_flaws
from threatloom.graph.lookup import names_of
from threatloom.graph.merges import usual_ids
from threatloom.infer.stated import Stated

FREQUENCY_WEIGHT = 0.5
"""The paper's rho: a pattern's score is this much its frequency, and the rest its impact."""
MOST_DAYS_APART, FEWEST_VENDORS = 90, 2
FIRM = 0.4
"""The least strength of a join that counts."""

Shape = tuple[str, str, str, str]


def mine_patterns(reader: ConditionReader, top: int) -> list[Pattern]:
    """A pattern counts once for a vendor, so that one which ships a flaw in fifty models does not decide the list."""
    finder = Finder(reader)
    found: dict[Shape, dict[str, tuple[int, str, str]]] = defaultdict(dict)
    seen = set()
    for product, flaws in _exploited_by_product(reader).items():
        for first, then in permutations(flaws, 2):
            if (days := days_apart(first.published, then.published)) > MOST_DAYS_APART or (first.id, then.id) in seen:
                continue
            seen.add((first.id, then.id))
            joined = join(finder.link(first.id), link := finder.link(then.id))
            if joined and joined.strength >= FIRM and finder.chance(first.id, then.id) >= LIKELY:
                outcome = next(words for gain, words in gains.WORDS.items() if gain in link.gives)
                vendors = found[first.weaknesses[0], joined.condition, then.weaknesses[0], outcome]
                vendor, pair = product.partition(":")[0], (days, first.id, then.id)
                vendors[vendor] = min(pair, vendors.get(vendor, pair))
    most = max(map(len, found.values()), default=1)
    names = names_of(reader.db, sorted({weakness for shape in found for weakness in shape[::2]}))
    patterns = []
    for shape, vendors in found.items():
        if len(vendors) >= FEWEST_VENDORS:
            impact = fmean(reader.scored[then].vector.impact for _, _, then in vendors.values())
            score = FREQUENCY_WEIGHT * len(vendors) / most + (1 - FREQUENCY_WEIGHT) * impact
            example = list(min(vendors.values())[1:])
            named = [names.get(weakness, weakness) for weakness in shape[::2]]
            patterns.append(Pattern(*shape, len(vendors), round(impact, 3), round(score, 3), example, named))
    return sorted(patterns, key=lambda pattern: (-pattern.score, pattern.example))[:top]


def _exploited_by_product(reader: ConditionReader) -> dict[str, list[Stated]]:
    ids = sorted(flaw.id for flaw in read_flaws(reader.db, perhaps_exploited(reader.db)).values() if flaw.exploited)
    reader.read(ids)
    flaws = [flaw for each in ids if each in reader.scored and (flaw := reader.scored[each].flaw).weaknesses]
    usual = usual_ids(reader.db, {product for flaw in flaws for product in flaw.products or flaw.relayed})
    by_product = defaultdict(list)
    for flaw in flaws:
        for product in sorted({usual.get(product, product) for product in own_products(flaw.products or flaw.relayed)}):
            by_product[product].append(flaw)
    # The models of one maker often have the very same flaws.
    return dict({tuple(f.id for f in own): (name, own) for name, own in sorted(by_product.items())}.values())
