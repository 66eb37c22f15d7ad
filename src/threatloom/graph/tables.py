"""The graph's tables, as the migrations that make them. `added`, `changed` and `retired` name syncs."""

from threatloom.graph.database import Format

_FIRST = """
CREATE TABLE sync (id INTEGER PRIMARY KEY, started TEXT NOT NULL, finished TEXT);

-- A node is live while a record describes it or a claim touches it.
CREATE TABLE node (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, live INTEGER NOT NULL);

-- The standing copy of what one feed says about one node. Of two copies, the greater edition stands.
-- `part` is Record.key, and `spaced` is any Chinese, Japanese or Korean text with its characters set apart.
CREATE TABLE record (
    id INTEGER PRIMARY KEY,
    node INTEGER NOT NULL,
    feed TEXT NOT NULL,
    part TEXT NOT NULL,
    edition TEXT NOT NULL,
    modified TEXT NOT NULL,
    published TEXT NOT NULL,
    status TEXT NOT NULL,
    added INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    retired INTEGER,
    name TEXT NOT NULL,
    aliases TEXT NOT NULL,
    summary TEXT NOT NULL,
    spaced TEXT NOT NULL,
    UNIQUE (node, feed, part)
);
CREATE INDEX record_by_day ON record (published, node) WHERE retired IS NULL;
CREATE VIRTUAL TABLE record_text USING fts5 (
    name, aliases, summary, spaced,
    content = record, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO record_text (record_text, rank) VALUES ('rank', 'bm25(4, 4, 1, 1)');

-- An edge, or without a tail a fact about the head. A claim that follows from an id alone has no record.
CREATE TABLE claim (
    id INTEGER PRIMARY KEY,
    record INTEGER,
    head INTEGER NOT NULL,
    relation TEXT NOT NULL,
    tail INTEGER,
    basis TEXT NOT NULL DEFAULT 'stated',
    confidence REAL NOT NULL DEFAULT 1,
    tlp TEXT NOT NULL DEFAULT 'clear',
    public TEXT,
    added INTEGER NOT NULL,
    retired INTEGER,
    evidence TEXT,
    value BLOB
);
CREATE INDEX claim_by_record ON claim (record) WHERE retired IS NULL;
CREATE INDEX claim_by_head ON claim (head, relation, tail) WHERE retired IS NULL;
CREATE INDEX claim_by_tail ON claim (tail, relation, head) WHERE retired IS NULL AND tail IS NOT NULL;
CREATE INDEX claim_exploited ON claim (head) WHERE retired IS NULL AND relation = 'exploited';
CREATE INDEX claim_seen_active ON claim (relation, head)
    WHERE relation = 'ssvc' AND retired IS NULL AND instr(value, CAST('"active"' AS BLOB));
CREATE INDEX claim_seen_exploited ON claim (relation, head)
    WHERE relation = 'sighting' AND retired IS NULL AND instr(value, CAST('"kind":"exploited"' AS BLOB));
CREATE INDEX claim_relayed ON claim (relation, head, tail)
    WHERE relation = 'affects' AND retired IS NULL AND instr(value, CAST('"by":' AS BLOB));

-- Folded names. Record 0 marks one that follows from the node's id.
CREATE TABLE name (
    key TEXT NOT NULL, node INTEGER NOT NULL, record INTEGER NOT NULL, PRIMARY KEY (key, node, record)
) WITHOUT ROWID;

-- Every score changes every day, so these are kept apart from claims, without history.
CREATE TABLE epss (cve TEXT PRIMARY KEY, probability REAL NOT NULL, percentile REAL) WITHOUT ROWID;

-- How fresh each feed, or part of one, is: the date of its newest data, and when its publisher last had no newer.
CREATE TABLE feed (
    name TEXT NOT NULL,
    part TEXT NOT NULL,
    edition TEXT NOT NULL DEFAULT '',
    version TEXT NOT NULL DEFAULT '',
    modified TEXT NOT NULL DEFAULT '',
    checked TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (name, part)
) WITHOUT ROWID;

-- What entity resolution found to be one thing. It is worked out anew by each sync that changes anything.
CREATE TABLE merge (
    node TEXT PRIMARY KEY, target TEXT NOT NULL, confidence REAL NOT NULL, evidence TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX merge_by_target ON merge (target);

-- Files already loaded, so that a repeat costs nothing.
CREATE TABLE input (name TEXT PRIMARY KEY, stat TEXT NOT NULL, digest TEXT NOT NULL, report BLOB NOT NULL);

-- Download cursors and cached counts.
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID
"""

_READING = """
-- The user's rules, which are laid over the merges. No target means that the node stands alone.
CREATE TEMP TABLE overruled (node TEXT PRIMARY KEY, target TEXT, confidence REAL, evidence TEXT);
CREATE TEMP VIEW same_as AS
    SELECT * FROM merge WHERE node NOT IN (SELECT node FROM overruled)
    UNION ALL SELECT * FROM overruled WHERE target IS NOT NULL
"""

GRAPH = Format(
    "graph", 0x544C4752, [_FIRST], "Delete it and sync again; your decisions are kept in another file.", _READING
)
