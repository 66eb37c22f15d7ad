"""Each operation, written once. The command line, and any other interface, only parses, calls and renders.

Operations import what they need when they are called, so that a look-up starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from threatloom.errors import InputError

if TYPE_CHECKING:
    import sqlite3

    from threatloom.assess.report import Assessment
    from threatloom.extract.results import Reading
    from threatloom.extract.run import Forgotten
    from threatloom.graph.enrichment import Enrichment
    from threatloom.graph.merges import MergeRule
    from threatloom.graph.page import Page
    from threatloom.graph.paths import Connection
    from threatloom.graph.search import Hit
    from threatloom.graph.status import Status
    from threatloom.graph.user_sightings import SightingRow
    from threatloom.graph.user_store import Decision, UserStore
    from threatloom.infer.guesses import Inference
    from threatloom.infer.upkeep import Filled
    from threatloom.sync.report import Progress, SyncReport

StrPath = str | os.PathLike[str]
EXAMPLE = Path(__file__).parent / "example"
MAX_LIMIT = 100_000


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("threatloom", appauthor=False)


class Threatloom:
    """One graph. It holds no connection between calls, so threads may share it and it needs no closing."""

    def __init__(self, db: StrPath | None = None) -> None:
        """`db` defaults to THREATLOOM_DB, and else to a file in the user's data folder."""
        self.db = Path(db or os.environ.get("THREATLOOM_DB") or data_folder() / "graph.db").expanduser()

    def sync(
        self, sources: StrPath | Sequence[StrPath] = (), *, feeds: Sequence[str] = (), progress: Progress | None = None
    ) -> SyncReport:
        """Build or update the graph from files, folders, archives or URLs; with none, from the live `feeds`.

        A broken file or a feed that is down does not stop the others: see the report's `failures`.
        """
        from threatloom.sync.run import run_sync

        return run_sync(self.db, _each(sources), _each(feeds), progress or (lambda *_: None))

    def forget_sightings(
        self, vulnerability: str, *, date: str | None = None, kind: str | None = None, source: str | None = None
    ) -> list[SightingRow]:
        """Take out one source's sightings of a flaw that were loaded by mistake."""
        from threatloom.sync.kept_sightings import forget_sightings

        return forget_sightings(self.db, vulnerability, date=date, kind=kind, source=source)

    def read(
        self, sources: StrPath | Sequence[StrPath], *, dry_run: bool = False, with_text: bool = False
    ) -> list[Reading]:
        """Read reports into the graph from files, folders, URLs and news feeds.

        A document that cannot be read does not stop the others: see its `status` and `reason`.
        """
        return list(self.read_each(sources, dry_run=dry_run, with_text=with_text))

    def read_each(
        self, sources: StrPath | Sequence[StrPath], *, dry_run: bool = False, with_text: bool = False
    ) -> Iterator[Reading]:
        """As `read`, in memory that does not grow with the folder. It holds the sync lock until it is exhausted."""
        from threatloom.extract.run import read_reports

        return read_reports(self.db, self._reading(), _each(sources), dry_run=dry_run, with_text=with_text)

    def forget(self, report: StrPath) -> list[Forgotten]:
        """Take out all that a report added, by its id or by the file, folder or URL that it was read from."""
        from threatloom.extract.run import forget_reports

        return forget_reports(self.db, os.fspath(report))

    def status(self) -> Status:
        from threatloom.graph.status import read_status
        from threatloom.infer.cache import inferred_counts

        with self._reading() as db:
            found = read_status(db, str(self.db))
        found.inferred = inferred_counts(self.db)
        return found

    def show(self, name: str, *, relation: str | None = None, page: int = 1, limit: int = 500) -> Page:
        """One node, by id or name, with up to `limit` edges of each relation."""
        from threatloom.graph.page import read_page
        from threatloom.infer.inferrer import inferring
        from threatloom.infer.showing import TAILS, add_inferred

        _check_counts(page=page, limit=limit)
        with self._reading() as db:
            found = read_page(db, name, relation, page, limit)
            if found.kind in ("vulnerability", *TAILS):
                with inferring(db, self.db) as inferrer:
                    add_inferred(found, inferrer, relation, limit)
        if page > found.pages:
            raise InputError(f"there is no page {page}: {found.id} has {found.pages}")
        return found

    def search(
        self,
        text: str = "",
        *,
        kind: str | None = None,
        since: str | None = None,
        until: str | None = None,
        min_score: float | None = None,
        exploited: bool = False,
        linked_to: str | None = None,
        retired: bool = False,
        page: int = 1,
        limit: int = 20,
    ) -> list[Hit]:
        """Nodes that have every word of `text`, best first. Rejected and revoked ones need `retired`."""
        from threatloom.graph.search import Filters, search

        _check_counts(page=page, limit=limit)
        filters = Filters(kind, since, until, min_score, exploited, linked_to, retired)
        with self._reading() as db:
            return search(db, text, filters, page, limit)

    def path(self, start: str, end: str, *, max_hops: int = 6, limit: int = 3) -> Connection:
        from threatloom.graph.paths import find_paths

        _check_counts(max_hops=max_hops, limit=limit)
        with self._reading() as db:
            return find_paths(db, start, end, max_hops, limit)

    def assess(
        self,
        inventories: StrPath | Sequence[StrPath],
        *,
        assets: StrPath | None = None,
        owner: str | None = None,
        baseline: StrPath | None = None,
        vex: StrPath | Sequence[StrPath] = (),
        fail_on: str | Sequence[str] = (),
        max_age_days: int = 30,
    ) -> Assessment:
        """What to fix first in these files and folders.

        `assets` is a table of names, addresses, zones, values and owners. `baseline` is an earlier result as JSON.
        `vex` names OpenVEX files that count for this call only. A scan older than `max_age_days` is stale.
        """
        from threatloom.assess.job import Job, run_job
        from threatloom.infer.inferrer import inferring

        job = Job(_paths(inventories), _path(assets), owner, _path(baseline), _paths(vex), _each(fail_on), max_age_days)
        with self._reading() as db, inferring(db, self.db) as inferrer:
            return run_job(db, inferrer, job, self._user().decisions())

    def infer(
        self,
        ids: str | Sequence[str] = (),
        *,
        input: StrPath | None = None,
        descriptions: Mapping[str, str] | None = None,
        top: int | None = None,
        method: str = "default",
    ) -> list[Inference]:
        """Missing links: for nodes, for a file's lines of `id` and `description`, and for descriptions by id.

        It abstains where it is unsure, unless `top` asks for that many guesses of each kind.
        """
        from threatloom.infer.descriptions import read_descriptions
        from threatloom.infer.request import Request, run_request
        from threatloom.infer.stated import Stated

        described = read_descriptions(Path(input).expanduser()) if input else []
        described += [Stated(name, text or "") for name, text in (descriptions or {}).items()]
        with self._reading() as db:
            return run_request(db, self.db, Request(_each(ids), described, top, method))

    def infer_all(self, *, progress: Progress | None = None) -> Filled:
        """Fill the cache for every CVE. A run that is stopped goes on from there."""
        from threatloom.infer.upkeep import infer_all

        with self._reading() as db:
            return infer_all(db, self.db, progress or (lambda *_: None))

    def train(
        self,
        model: str,
        *,
        method: str | None = None,
        as_of: str | None = None,
        without: StrPath | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> object:
        """Fit `infer` or `links` for this graph, and return how it did. `without` is a file that names CVEs to omit."""
        from threatloom.infer.train import Order, run_training

        with self._reading() as db:
            return run_training(db, self.db, Order(model, method, as_of, _path(without)), progress or (lambda _: None))

    def decide(
        self,
        vulnerability: str,
        status: Literal["not_affected", "accepted"],
        *,
        asset: str,
        reason: str,
        author: str | None = None,
        component: str = "",
        justification: str | None = None,
        expires: str | None = None,
        force: bool = False,
    ) -> Decision:
        """Hold a finding back on the assets that `asset` names (* is a wildcard). An accepted risk must expire.

        An id that the graph lacks is taken for a slip, unless `force` is set.
        """
        from threatloom.assess.deciding import new_decision
        from threatloom.assess.knowledge import Knowledge
        from threatloom.infer.inferrer import inferring

        with self._reading() as db, inferring(db, self.db) as inferrer:
            decision = new_decision(
                Knowledge(db, inferrer),
                vulnerability,
                status,
                asset,
                component,
                reason,
                author,
                justification,
                expires,
                force,
            )
        return self._user().record(decision)

    def decisions(self, *, withdrawn: bool = False) -> list[Decision]:
        return self._user().decisions(withdrawn=withdrawn)

    def withdraw(self, decision: int) -> Decision:
        return self._user().withdraw(decision)

    def import_vex(self, path: StrPath) -> list[Decision]:
        """Keep an OpenVEX file's "not affected" statements as decisions, and return those added or withdrawn."""
        from threatloom.assess.openvex import read_openvex

        return self._user().merge(*read_openvex(_paths(path)))

    def export_vex(self) -> dict[str, object]:
        """The "not affected" decisions as an OpenVEX document. An accepted risk is never among them."""
        from threatloom.export.openvex import openvex_document

        return openvex_document(self.decisions())

    def merge(self, node: str, into: str, *, reason: str = "", author: str | None = None) -> MergeRule:
        """Make two ids one thing, for good, whatever entity resolution finds."""
        return self._rule(node, into, True, reason, author)

    def unmerge(self, node: str, other: str | None = None, *, reason: str = "", author: str | None = None) -> MergeRule:
        """Keep `node` apart from `other`, or from whatever it is merged into, for good."""
        return self._rule(node, other, False, reason, author)

    def merge_rules(self) -> list[MergeRule]:
        from threatloom.graph.merge_rules import read_rules

        return read_rules(self._user().path)

    def enrichment(self) -> Enrichment:
        """How much the feeds together add to NVD alone, and each one's share. It reads the whole graph."""
        from threatloom.graph.enrichment import read_enrichment

        with self._reading() as db:
            return read_enrichment(db)

    @classmethod
    def demo(cls) -> Assessment:
        """The whole job on the bundled example, in a graph that lasts only as long as the call."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="threatloom-demo-") as folder:
            loom = cls(Path(folder) / "demo.db")
            loom.sync(EXAMPLE / "feeds")
            return loom.assess(EXAMPLE / "inventory.csv")

    def _rule(self, node: str, other: str | None, same: bool, reason: str, author: str | None) -> MergeRule:
        from threatloom.graph.merge_rules import new_rule, store_rule

        with self._reading() as db:
            rule = new_rule(db, node, other, same, reason, author)
        store_rule(self._user().path, rule)
        return rule

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        from threatloom.graph.database import reading
        from threatloom.graph.merges import apply_rules
        from threatloom.graph.tables import GRAPH

        with reading(self.db, GRAPH) as db:
            if self._user().path.exists():
                apply_rules(db, self.merge_rules())
            yield db

    def _user(self) -> UserStore:
        from threatloom.graph.user_store import UserStore

        return UserStore(self.db)


def _each(given: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _paths(given: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(each).expanduser() for each in _each(given)]


def _path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def _check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not 1 <= count <= MAX_LIMIT:
            raise InputError(f"{name.replace('_', ' ')} must be from 1 to {MAX_LIMIT:,}, not {count}")
