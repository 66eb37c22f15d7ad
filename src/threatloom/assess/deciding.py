"""Checking a decision before it is stored."""

import getpass
import re
import sqlite3
from datetime import date, timedelta
from typing import Literal

from packageurl import PackageURL

from threatloom.assess.knowledge import Knowledge
from threatloom.errors import InputError
from threatloom.graph.flaws import exploitation_level
from threatloom.graph.lookup import by_id
from threatloom.graph.status import last_sync
from threatloom.graph.user_store import Decision
from threatloom.ontology.cpe import parse_cpe
from threatloom.ontology.ids import is_cve
from threatloom.ontology.times import now
from threatloom.ontology.vex import JUSTIFICATIONS


def new_decision(
    knowledge: Knowledge,
    vulnerability: str,
    status: Literal["not_affected", "accepted"],
    asset: str,
    component: str,
    reason: str,
    author: str | None,
    justification: str | None,
    expires: str | None,
    force: bool,
) -> Decision:
    if status not in ("not_affected", "accepted"):
        raise InputError(f"a decision is not_affected or accepted, not {status!r}")
    if not asset.strip() or not reason.strip():
        raise InputError("a decision needs an asset (* for all) and a reason")
    if justification and (status == "accepted" or justification not in JUSTIFICATIONS):
        raise InputError(f"only not_affected takes a justification, one of {', '.join(JUSTIFICATIONS)}")
    if status == "accepted" and not expires:
        raise InputError("an accepted risk needs an expiry, such as 2030-06-30 or 90d")
    flaw = _flaw_id(knowledge.db, vulnerability, force)
    meant = knowledge.flaws_of(flaw)  # catalogues list an advisory's CVE, not the advisory
    return Decision(
        vulnerability=flaw,
        status=status,
        asset=_checked(asset.strip()),
        component=_checked(component.strip()),
        reason=reason.strip(),
        author=(author or "").strip() or getpass.getuser(),
        justification=justification,
        expires=_last_day(expires) if expires else None,
        exploitation=min(exploitation_level(knowledge.flaws(meant)[each]) for each in meant),
        made=now(),
    )


def _flaw_id(db: sqlite3.Connection, typed: str, force: bool) -> str:
    node = by_id(db, typed)
    flaw = node.id if node else typed.strip()
    flaw = flaw.upper() if flaw.upper().startswith(("CVE", "NESSUS")) else flaw
    shaped = is_cve(flaw) if flaw.startswith("CVE") else re.fullmatch(r"[A-Za-z]\w*[-:][\w.:-]+", flaw)
    if not shaped or (node and node.kind not in ("vulnerability", "advisory")):
        raise InputError(f"{typed!r} is not the id of a vulnerability, such as CVE-2021-44228")
    # A graph that is still being built proves nothing, and no feed has Nessus's plugins.
    if not (node or force or flaw.startswith("NESSUS-")) and all(last_sync(db)):
        raise InputError(f"no loaded feed has {flaw}; check the id, or add --force if only a scanner knows it")
    return flaw


def _checked(scope: str) -> str:
    try:
        if scope.startswith("pkg:"):
            PackageURL.from_string(scope)
        elif scope.startswith("cpe:"):
            parse_cpe(scope)
    except ValueError as error:
        raise InputError(f"{scope!r} is malformed: {error}") from error
    return scope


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
