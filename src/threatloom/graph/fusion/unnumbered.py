"""The CVE of a CNVD record that names none: blocking on product and date, then points for all that the two share."""

import math
import re
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from threatloom.graph.fusion.accounts import Account, read_accounts, terms, versions
from threatloom.graph.fusion.proposal import Proposal
from threatloom.graph.fusion.weakness_words import classes_named, is_of_class
from threatloom.ontology.names import key_of_product
from threatloom.ontology.wording import counted, some

_CVE_FEEDS = ("nvd", "cve")
_DAYS_BEFORE, _DAYS_AFTER = 45, 25
_CROWD = 400
"""With more candidates than this, none can stand out."""
_FILLER = frozenset({"cnvd", "plugin", "plugins", "wordpress", "sql", "xss", "csrf", "xml", "os", "web", "and", "for"})
_BULLETIN = re.compile(r"bulletin|update|release|alerts|changelog|readme|apsb|mfsa|psirt")
_CVE = re.compile(r"cve-\d{4}-\d{4,}")
_OWN_ID = re.compile(r"CNVD-\d+-\d+")

# Set by judgement: 1 for a sign, 2 for a strong one, 3 for nearly proof. "Own" is what one candidate alone shares.
_POINTS = {
    "link to it": 3,
    "own page": 2,
    "own page among many": 2,
    "shared page": 1,
    "bulletin": -1,
    "other page": -1,
    "own identifiers": 1,
    "all identifiers": 1,
    "missing identifiers": -2,
    "missing code": -2,
    "rival's identifier": -1,
    "title": 1,
    "version": 1,
    "other version": -2,
    "class": 1,
    "other class": -2,
    "same week": 1,
    "far apart": -1,
    "alone": -1,
    "crowd": -1,
}
_NO_CVE = 2.5
"""The points of the chance that the flaw's CVE, if it has one, is not among the candidates."""
_SURE = 0.65


class _Candidate(NamedTuple):
    account: Account
    text: str
    terms: frozenset[str]
    versions: set[str]
    products: set[str]


class _Sign(NamedTuple):
    name: str
    amount: float = 1.0
    reason: str = ""


def match(
    db: sqlite3.Connection, notices: Sequence[Account], absent: Container[tuple[str, str]] = ()
) -> list[Proposal]:
    """`absent` holds pairs of a record's id and a CVE that is to be passed over for it."""
    found = []
    for notice, candidates in _blocks(db, notices):
        rivals = [candidate for candidate in candidates if (notice.id, candidate.account.id) not in absent]
        if rivals and (proposal := _best(notice, rivals)):
            found.append(proposal)
    # Records that fit one CVE alike are about its siblings, which the graph lacks.
    claimed = Counter(proposal.into for proposal in found)
    return [proposal for proposal in found if claimed[proposal.into] == 1]


def _best(notice: Account, rivals: list[_Candidate]) -> Proposal | None:
    signs = list(_compare(notice, rivals))
    odds = [math.exp(sum(_POINTS[sign.name] * sign.amount for sign in each)) for each in signs]
    best = odds.index(max(odds))
    share = odds[best] / (math.fsum(odds) + math.exp(_NO_CVE))
    if share < _SURE:
        return None
    evidence = "; ".join(sign.reason for sign in signs[best] if sign.reason)
    return Proposal(notice.id, rivals[best].account.id, round(min(share, 0.99), 2), evidence)


def _blocks(db: sqlite3.Connection, notices: Sequence[Account]) -> Iterator[tuple[Account, list[_Candidate]]]:
    """Each record with the CVEs of its time that affect its product, or whose text has the Latin words of its title."""
    if not notices:
        return
    days = [notice.day for notice in notices]
    period = [_day(min(days) - _DAYS_BEFORE), _day(max(days) + _DAYS_AFTER)]

    def dated(records: str, argument: str) -> list[tuple[str, str]]:
        return db.execute(
            f"""SELECT DISTINCT published, node.key FROM {records} CROSS JOIN node ON node.id = record.node
                WHERE +feed IN {_CVE_FEEDS} AND record.retired IS NULL AND +published BETWEEN ? AND ? ORDER BY 1, 2""",
            [argument, *period],
        ).fetchall()

    @cache
    def of_product(key: str) -> list[tuple[str, str]]:
        return dated(
            """(SELECT DISTINCT node FROM name WHERE key = ?) AS named
               CROSS JOIN claim ON tail = named.node AND relation = 'affects' AND claim.retired IS NULL
               CROSS JOIN record ON record.id = claim.record""",
            key,
        )

    @cache
    def with_words(query: str) -> list[tuple[str, str]]:
        return dated("record_text(?) CROSS JOIN record ON record.id = record_text.rowid", query)

    blocks = []
    for notice in notices:
        found = [of_product(key) for key in _product_keys(notice)]
        if query := " ".join(f'"{term}"' for term in _title_terms(notice)):
            found.append(with_words(query))
        first, last = (_day(notice.day - _DAYS_BEFORE), ""), (_day(notice.day + _DAYS_AFTER), "~")
        cves = {cve for rows in found for _, cve in rows[bisect_left(rows, first) : bisect_right(rows, last)]}
        if len(cves) <= _CROWD:
            blocks.append((notice, sorted(cves)))
    accounts = read_accounts(db, {cve for _, cves in blocks for cve in cves}, _CVE_FEEDS)
    candidates = {cve: _candidate(account) for cve, account in accounts.items()}
    for notice, block in blocks:
        yield notice, [candidates[cve] for cve in block if cve in candidates]


def _day(ordinal: int) -> str:
    return date.fromordinal(min(max(ordinal, 1), date.max.toordinal())).isoformat()


def _product_keys(account: Account) -> set[str]:
    """Without the vendor, on whom CNVD and NVD often disagree."""
    return {key_of_product(product).partition(":")[2].removesuffix("plugin") for product in account.affected} - {""}


def _title_terms(notice: Account) -> list[str]:
    return [term for term in dict.fromkeys(terms(_OWN_ID.sub("", notice.title))) if term not in _FILLER]


def _candidate(account: Account) -> _Candidate:
    text = f"{account.title} {account.text}".lower()
    whole = terms(text)
    parts = [part for term in whole if "." in term for part in term.split(".")]
    known = frozenset([*whole, *parts, *terms(" ".join(account.affected).replace("_", " "))])
    return _Candidate(account, text, known, account.versions | versions(text), _product_keys(account))


def _compare(notice: Account, rivals: list[_Candidate]) -> Iterator[list[_Sign]]:
    """The signs for and against each candidate. What only one of them shares with the record counts the most."""
    title = set(_title_terms(notice))
    products = _product_keys(notice)
    stated = versions(" ".join([*notice.products, notice.text]))
    # The first of several paragraphs only introduces the product.
    introduction, _, account = notice.text.strip().partition("\n")
    about_product = {*terms(" ".join(notice.products)), *(terms(introduction) if account else ())}
    written = {*title, *terms(account or introduction)} - about_product - _FILLER
    identifiers = {term for term in written if len(term) > 1 and not versions(term)}
    specific = {page for page in notice.pages if "/" in page}
    linked = set(_CVE.findall(" ".join(notice.pages)))
    classes = classes_named(notice.title) or classes_named(account or introduction)[:1]
    holders = Counter(
        each for rival in rivals for each in (*identifiers & rival.terms, *specific & rival.account.pages)
    )
    for rival in rivals:
        same = "the same product" if products & rival.products else "a product of a like name"
        signs = [_Sign("title", len(title & rival.terms) / len(title) if title else 0, same)]
        signs += [_Sign("alone", len(rivals) == 1), _Sign("crowd", math.log(len(rivals)))]
        if linked == {rival.account.id.lower()}:
            signs.append(_Sign("link to it", reason=f"it links to a page on {rival.account.id}"))
        signs += _date_signs(notice.day - rival.account.day)
        signs += _page_signs(specific, rival.account.pages, holders, len(rivals))
        signs += _identifier_signs(identifiers, rival.terms, holders)
        if shared := sorted(stated & rival.versions):
            signs.append(_Sign("version", len(shared) / len(stated), f"both give version {some(shared)}"))
        elif stated and rival.versions:
            signs.append(_Sign("other version"))
        if classes:
            agreed = [name for name in classes if is_of_class(name, rival.text, rival.account.weaknesses)]
            signs.append(_Sign("class", reason=f"both are {agreed[0]}") if agreed else _Sign("other class"))
        yield signs


def _date_signs(gap: int) -> Iterator[_Sign]:
    reason = f"submitted {counted(abs(gap), 'day')} {'before' if gap < 0 else 'after'} the CVE was published"
    yield _Sign("same week", -1 <= gap <= 7, reason)
    yield _Sign("far apart", gap > 16 or gap < -3)


def _page_signs(cited: set[str], pages: set[str], holders: Counter[str], rivals: int) -> Iterator[_Sign]:
    if shared := sorted(cited & pages, key=lambda page: (holders[page], page)):
        yield _Sign("own page" if holders[shared[0]] == 1 else "shared page", reason=f"both cite {shared[0]}")
        yield _Sign("own page among many", holders[shared[0]] == 1 and rivals > 2)
        yield _Sign("bulletin", any(map(_BULLETIN.search, shared)))
    # Another page of the same site is usually about another flaw.
    sites = {page.partition("/")[0] for page in pages} if cited - pages else ()
    if any(page.partition("/")[0] in sites for page in cited - pages):
        yield _Sign("other page")


def _identifier_signs(identifiers: set[str], known: frozenset[str], holders: Counter[str]) -> Iterator[_Sign]:
    shared, missing = identifiers & known, identifiers - known
    if shared:
        rarest = sorted(shared, key=lambda term: (holders[term], -len(term), term))
        own = sum(holders[term] == 1 for term in shared)
        yield _Sign("all identifiers", not missing)
        yield _Sign("own identifiers", min(own, 1) + min(own, 2) / 2, f"both mention {some(rarest)}")
    if missing:
        yield _Sign("missing code", any("_" in term or "." in term for term in missing))
        yield _Sign("missing identifiers", len(missing) / len(identifiers))
        yield _Sign("rival's identifier", any(holders[term] for term in missing))
