CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Stored crawls fix these names. `shelf` is an entry's group, and `doubt` its penalty. The table
-- `answers` holds what is kept of each response, and `lessons` the trap learner's updates.
CREATE TABLE urls (
    id TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    shelf TEXT NOT NULL,
    depth INTEGER NOT NULL,
    referrer TEXT NOT NULL,
    rank INTEGER NOT NULL,
    doubt INTEGER NOT NULL,
    due REAL NOT NULL,
    linked INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    facts TEXT NOT NULL,
    purpose TEXT NOT NULL DEFAULT 'page'
);
CREATE INDEX queued ON urls (rank) WHERE outcome = 'queued';
CREATE INDEX unread ON urls (rank) WHERE outcome = 'unread';
CREATE INDEX waiting ON urls (due) WHERE outcome = 'waiting';
CREATE INDEX leased ON urls (due) WHERE outcome = 'leased';
CREATE INDEX shelved ON urls (shelf) WHERE shelf != '';

CREATE TABLE answers (id TEXT NOT NULL, item BLOB NOT NULL, links BLOB NOT NULL, html BLOB NOT NULL);
CREATE INDEX answered ON answers (id);
-- Compression dictionaries by their hashes, and attachments by their names.
CREATE TABLE dictionaries (key TEXT PRIMARY KEY, body BLOB NOT NULL);

-- A URL that is to be fetched again loses its stored content, which would otherwise be there twice.
CREATE TRIGGER answer_withdrawn AFTER UPDATE OF outcome ON urls
WHEN old.outcome IN ('broken', 'dead', 'redirect', 'skipped', 'checked')
    AND new.outcome IN ('queued', 'waiting', 'leased') BEGIN
    DELETE FROM answers WHERE id = new.id;
END;

CREATE TABLE claims (digest TEXT PRIMARY KEY, id TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE lessons (is_snapshot INTEGER NOT NULL, body BLOB NOT NULL);

-- Kept by triggers, so that counts never need a scan.
CREATE TABLE tally (
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    shelf TEXT NOT NULL,
    urls INTEGER NOT NULL,
    PRIMARY KEY (outcome, reason, shelf)
) WITHOUT ROWID;

CREATE TRIGGER tally_new AFTER INSERT ON urls BEGIN
    INSERT INTO tally VALUES (new.outcome, new.reason, new.shelf, 1)
        ON CONFLICT (outcome, reason, shelf) DO UPDATE SET urls = urls + 1;
END;

CREATE TRIGGER tally_changed AFTER UPDATE OF outcome, reason, shelf ON urls BEGIN
    UPDATE tally SET urls = urls - 1
        WHERE outcome = old.outcome AND reason = old.reason AND shelf = old.shelf;
    INSERT INTO tally VALUES (new.outcome, new.reason, new.shelf, 1)
        ON CONFLICT (outcome, reason, shelf) DO UPDATE SET urls = urls + 1;
END;
