"""Checking a decision before it is stored."""

import getpass
import re
import sqlite3
from datetime import date, timedelta
from typing import Literal

from threatloom.errors import InputError
from threatloom.graph.flaws import exploitation_level, read_flaws
from threatloom.graph.lookup import by_id
from threatloom.graph.user_store import Decision
from threatloom.ontology.ids import is_cve
from threatloom.ontology.times import now

JUSTIFICATIONS = (
    "component_not_present",
    "vulnerable_code_not_present",
    "vulnerable_code_not_in_execute_path",
    "vulnerable_code_cannot_be_controlled_by_adversary",
    "inline_mitigations_already_exist",
)


def new_decision(
    db: sqlite3.Connection,
    vulnerability: str,
    status: Literal["not_affected", "accepted"],
    asset: str,
    component: str,
    reason: str,
    author: str | None,
    justification: str | None,
    expires: str | None,
) -> Decision:
    if status not in ("not_affected", "accepted"):
        raise InputError(f"a decision is not_affected or accepted, not {status!r}")
    if not asset.strip() or not reason.strip():
        raise InputError("a decision needs an asset (* for all) and a reason")
    if justification and (status == "accepted" or justification not in JUSTIFICATIONS):
        raise InputError(f"only not_affected takes a justification, one of {', '.join(JUSTIFICATIONS)}")
    if status == "accepted" and not expires:
        raise InputError("an accepted risk needs an expiry, such as 2030-06-30 or 90d")
    node = by_id(db, vulnerability)
    flaw = node.id if node else vulnerability.strip()
    flaw = flaw.upper() if flaw.upper().startswith("CVE") else flaw
    shaped = is_cve(flaw) if flaw.startswith("CVE") else re.fullmatch(r"[A-Za-z]\w*[-:][\w.:-]+", flaw)
    if not shaped or (node and node.kind not in ("vulnerability", "advisory")):
        raise InputError(f"{vulnerability!r} is not the id of a vulnerability, such as CVE-2021-44228")
    return Decision(
        vulnerability=flaw,
        status=status,
        asset=asset.strip(),
        component=component.strip(),
        reason=reason.strip(),
        author=(author or "").strip() or getpass.getuser(),
        justification=justification,
        expires=_last_day(expires) if expires else None,
        exploitation=exploitation_level(read_flaws(db, [flaw])[flaw]),
        made=now(),
    )


def _last_day(text: str) -> str:
    today = date.fromisoformat(now()[:10])
    try:
        days = re.fullmatch(r"([0-9]{1,5}) ?d(?:ays?)?", text.strip().lower())
        day = today + timedelta(int(days[1])) if days else date.fromisoformat(text.strip())
    except ValueError as error:
        raise InputError(f"{text!r} is not an expiry; write a day, as in 2030-06-30, or a span, as in 90d") from error
    if day < today:
        raise InputError(f"the expiry, {day}, has already passed")
    return day.isoformat()
