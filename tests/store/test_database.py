"""The graph's file: sharing it, being killed, and files that are not ours."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from store.samples import A, B, content, flaw, folder, many, rows
from threatloom import Threatloom, ThreatloomError
from threatloom.graph import database
from threatloom.graph.tables import GRAPH
from threatloom.sync import parcels

KILLED_SYNC = """
import itertools, os, signal, sys
from threatloom import Threatloom

steps = itertools.count(1)
def progress(*_):
    if next(steps) == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)
Threatloom(sys.argv[1]).sync(sys.argv[2], progress=progress)
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two files that each reach the writer in parts, and the graph that they make."""
    scratch = tmp_path_factory.mktemp("large")
    source = folder(scratch / "in", {"a": many(2500), "b": many(4500, 11000, text="Other.")})
    loom = Threatloom(scratch / "graph.db")
    loom.sync(source)
    return source, content(loom)


def test_readers_see_whole_files_during_a_sync_and_a_second_sync_is_told(load, loom, cli, large):
    load(flaw(A))
    counts = set()

    def progress(doing, *_):
        if doing == "Inferring":  # the graph is whole by then
            return
        status = loom.status()
        counts.add(status.nodes["vulnerability"])
        assert (status.sync_finished, loom.show(A).id) == (False, A)
        code, _, err = cli("sync", "--from", large[0])
        assert (code, "another sync is writing" in err) == (3, True)

    loom.sync(large[0], progress=progress)
    assert counts == {1, 2501, 5501}
    assert loom.status().sync_finished


def test_a_reader_keeps_one_view_and_holds_no_sync_up(load, loom):
    load(flaw(A))
    with database.reading(loom.db, GRAPH) as db:
        assert db.execute("SELECT count(*) FROM record").fetchone() == (1,)
        load(flaw(B))
        assert db.execute("SELECT count(*) FROM record").fetchone() == (1,)
    assert loom.show(B).id == B


@pytest.mark.parametrize("step, kept", [(1, 0), (2, 2500), (4, 2500), (5, 5500)])
def test_a_killed_sync_opens_and_resumes(loom, cli, large, step, kept):
    source, expected = large
    # The reading process shares this stderr, so the pipe closes only once that has ended too.
    command = [sys.executable, "-c", KILLED_SYNC, loom.db, source, str(step)]
    killed = subprocess.run(command, capture_output=True, timeout=60)
    assert (killed.returncode, killed.stderr) == (-signal.SIGKILL, b"")
    assert loom.status().nodes.get("vulnerability", 0) == kept
    assert "was stopped" in cli("status")[2]

    status, _, progress = cli("sync", "--from", source)
    assert (status, "Loading" in progress) == (0, kept < 5500)
    assert content(loom) == expected
    assert rows(loom, "PRAGMA integrity_check") == [("ok",)]
    assert loom.sync(source).files == 0


def test_an_interrupted_sync_keeps_no_part_of_a_file(loom, large):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loom.sync(large[0], progress=interrupt)
    assert loom.status().nodes == {}
    assert loom.sync(large[0]).files == 2


def test_a_reading_process_that_dies_is_an_error(loom, large, monkeypatch):
    monkeypatch.setattr(parcels, "__name__", "threatloom.no_such_module")
    with pytest.raises(ThreatloomError, match="ended with status 1"):
        loom.sync(large[0])


def test_looking_at_a_missing_graph_makes_no_file(loom, cli):
    assert [cli(*command)[0] for command in (["status"], ["search", "x"], ["show", A])] == [0, 0, 2]
    assert "the graph is empty" in cli("show", A)[2]
    assert not loom.db.parent.exists()


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipe (name)")


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "spoil, status, message",
    [
        (foreign, 2, "is not a Threatloom graph"),
        (lambda path: path.write_text("Dear diary. " * 100), 2, "is not a Threatloom graph"),
        (newer, 3, "upgrade Threatloom"),
        (lambda path: os.truncate(path, 20_000), 3, "is damaged. Delete it and sync again"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained_and_left_alone(load, loom, cli, tmp_path, spoil, status, message):
    load(flaw(A))
    spoil(loom.db)
    before = loom.db.read_bytes()
    for command in (["status"], ["show", A], ["sync", "--from", tmp_path / "feeds"]):
        code, out, err = cli(*command)
        assert (code, out, message in err) == (status, "", True)
    assert loom.db.read_bytes() == before


def test_a_folder_is_not_a_graph(cli, tmp_path):
    status, _, err = cli("--db", tmp_path, "status")
    assert (status, "is a folder" in err) == (2, True)


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(load, loom):
    load(flaw(A))
    version = len(GRAPH.migrations)
    step = "ALTER TABLE node ADD COLUMN colour;\nUPDATE node SET colour = 'red'"
    faulty = GRAPH._replace(migrations=[*GRAPH.migrations, step + ";\nDROP TABLE absent"])
    with pytest.raises(ThreatloomError, match="absent"), database.reading(loom.db, faulty):
        pass
    assert loom.status().format == version

    with database.reading(loom.db, GRAPH._replace(migrations=[*GRAPH.migrations, step])) as db:
        assert db.execute("SELECT key, colour FROM node").fetchall() == [(A, "red")]
    assert rows(loom, "PRAGMA user_version") == [(version + 1,)]


def test_a_graph_in_a_read_only_folder_is_read_without_writing(load, loom, monkeypatch):
    load(flaw(A))
    before = set(loom.db.parent.iterdir())
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions alone would not stop root
    with database.reading(loom.db, GRAPH) as db:
        assert db.execute("SELECT key FROM node").fetchall() == [(A,)]
        assert set(loom.db.parent.iterdir()) == before


def test_a_sync_that_cannot_write_says_where(cli, tmp_path):
    source = folder(tmp_path, {"feed": flaw(A)}) / "feed"
    status, _, err = cli("--db", source / "graph.db", "sync", "--from", source)
    assert (status, f"cannot write in {source}" in err) == (3, True)
