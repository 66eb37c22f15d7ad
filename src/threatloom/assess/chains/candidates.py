"""The flaws that could be on the same system as a given one, and so are worth weighing as its partners."""

import re
from collections.abc import Collection, Sequence

from threatloom.assess.chains.pairs import days_apart
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.stated_pairs import CVE
from threatloom.graph.lookup import by_id, same_nodes, usual_nodes
from threatloom.graph.sql import EACH, listed
from threatloom.infer.stated import Stated
from threatloom.ontology.ids import is_cve
from threatloom.ontology.names import words

MOST_PRODUCTS, MOST_NUMBERED, MOST_NAMED = 40, 12, 60
_SHIPPERS = re.compile(
    r"debian:debian_linux|fedoraproject:|canonical:ubuntu|(?:open)?suse:|redhat:enterprise_l|netapp:"
)
_SYSTEMS = re.compile(r"microsoft:windows|linux:linux_kernel|apple:(?:macos|mac_os_x|iphone_os)|google:android")
_NAME = re.compile(r"\b[A-Z][A-Za-z]+ [A-Z][A-Za-z]+\b")
_NO_NAME = re.compile(
    r"(?i)\b(?:the|an?|in|vulnerability|injection|remote|code|execution|improper|sql|site|scripting)\b"
)


def same_product(reader: ConditionReader, flaw: Stated) -> list[str]:
    """Nearest in time first, and then in number."""
    products = own_products([*flaw.products, *flaw.relayed]) or reader.inferred_products(flaw.id)
    nodes = filter(None, (by_id(reader.db, product) for product in products[:MOST_PRODUCTS]))
    keys = {each.key for node in usual_nodes(reader.db, list(nodes)) for each in same_nodes(reader.db, node)}
    rows = reader.db.execute(
        f"""SELECT key, (SELECT min(published) FROM record WHERE record.node = node.id AND published != '')
            FROM node WHERE kind = 'vulnerability' AND key != ? AND id IN (
                SELECT head FROM claim WHERE tail IN {EACH} AND relation = 'affects' AND retired IS NULL)""",
        [flaw.id, listed(keys)],
    )
    return [
        key
        for key, _ in sorted(
            rows, key=lambda row: (days_apart(flaw.published, row[1]), number_gap(flaw.id, row[0]), row[0])
        )
    ]


def same_name(reader: ConditionReader, own: Stated) -> dict[str, None]:
    """Feeds lack many products, and file others under two vendors. The descriptions still name them alike."""
    products = (words(product.partition(":")[2].replace("_", " ")) for product in own.products[:3])
    names = [" ".join(name) for name in products if name and " ".join(name) in own.text.casefold()]
    names = names or [name for name in _NAME.findall(own.text, 0, 300) if not _NO_NAME.search(name)][:2]
    if not names:
        return {}
    rows = reader.db.execute(
        """SELECT key FROM record_text JOIN record ON record.id = record_text.rowid
           JOIN node ON node.id = record.node
           WHERE record_text MATCH ? AND retired IS NULL AND feed IN ('nvd', 'cve') AND key != ?
           GROUP BY key ORDER BY abs(julianday(min(published)) - julianday(?)), key LIMIT ?""",
        [" OR ".join(f'summary: "{name}"' for name in names), own.id, own.published, MOST_NAMED],
    )
    return {flaw: None for (flaw,) in rows}


def named_together(reader: ConditionReader, own: Stated) -> dict[str, str]:
    """The flaws that its description names, or that one exploit uses with it. Either may be mere alternatives."""
    rows = reader.db.execute(
        """SELECT DISTINCT key FROM claim AS ours JOIN claim AS theirs ON theirs.head = ours.head
           JOIN node ON node.id = theirs.tail
           WHERE ours.tail = ? AND ours.relation = 'exploits' AND theirs.relation = 'exploits'
             AND ours.retired IS NULL AND theirs.retired IS NULL AND node.kind = 'vulnerability'
             AND (SELECT kind FROM node WHERE id = ours.head) = 'exploit' ORDER BY 1 LIMIT 50""",
        [own.key],
    )
    found = dict.fromkeys(CVE.findall(own.text), "this one's description names it")
    found |= {flaw: "one exploit uses both" for (flaw,) in rows}
    return {flaw: why for flaw, why in found.items() if flaw != own.id}


def systems_flaws(reader: ConditionReader, own: Stated, exploited: Collection[str]) -> list[str]:
    """Those of operating systems that are exploited, and were published at about the same time."""
    rows = reader.db.execute(
        f"""SELECT DISTINCT node.key, tails.key FROM node CROSS JOIN record ON record.node = node.id
            CROSS JOIN claim ON head = node.id AND relation = 'affects' AND claim.retired IS NULL
            JOIN node AS tails ON tails.id = tail
            WHERE node.key IN {EACH} AND abs(julianday(published) - julianday(?)) < 60""",
        [listed(exploited), own.published],
    )
    return [flaw for flaw, product in rows if _SYSTEMS.match(product) and flaw != own.id]


def own_products(products: Sequence[str]) -> list[str]:
    """NVD also lists the distributions that ship a flawed product. Their other flaws are no kin of its."""
    return [product for product in products if not _SHIPPERS.match(product)] or list(products)


def number_gap(one: str, other: str) -> int:
    """How far apart their numbers are."""
    if one[:9] != other[:9] or not (is_cve(one) and is_cve(other)):
        return 100_000
    return abs(int(one[9:]) - int(other[9:]))


def numbered_beside(flaw: str) -> list[str]:
    """Feeds often lack a new flaw's product, or spell it in two ways."""
    if not is_cve(flaw):
        return []
    steps = (step for step in range(-MOST_NUMBERED, MOST_NUMBERED + 1) if step)
    return [f"{flaw[:9]}{int(flaw[9:]) + step:04}" for step in steps]
