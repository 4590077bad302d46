-- Schema 1 had one contest, and a member was both a person and what plays. Both keep their id.
ALTER TABLE members RENAME TO entrants;
ALTER TABLE versions RENAME COLUMN member TO entrant;
ALTER TABLE seats RENAME COLUMN member TO entrant;

CREATE TABLE contests (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,  -- empty if the config lists no contests
    position INTEGER,  -- in the config; NULL once it is taken out
    terms TEXT NOT NULL,
    deadline REAL,
    game TEXT NOT NULL DEFAULT '',  -- the rules under which its house bots began
    intake TEXT,  -- what became of its latest download
    downloaded REAL,  -- when that was taken in
    final_remarks TEXT NOT NULL DEFAULT '[]',  -- the warnings of its final, as JSON
    final_wanted INTEGER NOT NULL DEFAULT 0,  -- whether the server is to play it
    final_wanted_after REAL  -- the last deadline that has set that, as each does only once
);
INSERT INTO contests (id, name, position, terms, deadline, game) SELECT
    1, '', 0,
    json_set(value, '$.deadline', json_extract(value, '$.options.deadline')),
    (SELECT json_extract(value, '$') FROM settings WHERE key = 'deadline'),
    coalesce((SELECT json_extract(value, '$') FROM settings WHERE key = 'game'), '')
FROM settings WHERE key = 'terms';
DELETE FROM settings WHERE key IN ('deadline', 'game');
-- A deadline includes its last minute.
UPDATE contests SET deadline = deadline + 59.999 WHERE deadline % 60 = 0;

CREATE TABLE members (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    alias TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('member', 'assistant', 'organiser')),
    student TEXT,  -- their line of the roster, as JSON
    link TEXT UNIQUE,  -- the SHA-256 of the secret in their link
    revoked INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0
);
INSERT INTO members
SELECT id, name, alias, role, student, link, revoked, 0 FROM entrants WHERE role != 'house';

INSERT INTO settings SELECT 'has_roster', 'true' FROM members WHERE student IS NOT NULL LIMIT 1;

-- Each member in each contest.
CREATE TABLE places (
    member INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    contest INTEGER NOT NULL REFERENCES contests,
    team TEXT NOT NULL DEFAULT '',
    entrant INTEGER REFERENCES entrants,
    deadline REAL,  -- a personal one
    extends INTEGER NOT NULL DEFAULT 0,  -- whether it was later than the contest's, when it was set
    PRIMARY KEY (member, contest)
);
CREATE INDEX places_of_entrants ON places (entrant);
INSERT INTO places (member, contest, entrant) SELECT id, 1, id FROM entrants WHERE role = 'member';

-- What has one entry and one place in a contest: a team, a member alone, or a house bot.
CREATE TABLE new_entrants (
    id INTEGER PRIMARY KEY,
    contest INTEGER NOT NULL REFERENCES contests,
    key TEXT NOT NULL,  -- 'team NAME', 'member ID' or 'house'
    name TEXT NOT NULL,
    alias TEXT NOT NULL,
    playing INTEGER REFERENCES versions,
    name_at_upgrade TEXT  -- a final that 0.2.0 played knows its entrants only by these
);
INSERT INTO new_entrants
SELECT id, 1, CASE role WHEN 'house' THEN role ELSE 'member ' || id END, name, alias, playing, name
FROM entrants WHERE role != 'organiser';
DROP TABLE practices;
DROP TABLE entrants;
ALTER TABLE new_entrants RENAME TO entrants;

-- An extension does not count while the contest's own deadline is later.
CREATE VIEW taking_part AS
SELECT member, contest, team, entrant,
    iif(NOT extends OR places.deadline > contests.deadline, places.deadline, NULL) AS deadline
FROM places JOIN members ON members.id = member JOIN contests ON contests.id = contest
WHERE role = 'member' AND NOT removed;

-- Who was in an entrant at its latest upload. When teams change, its bot goes only with them.
CREATE TABLE authors (
    entrant INTEGER NOT NULL REFERENCES entrants,
    member INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    PRIMARY KEY (entrant, member)
);
INSERT INTO authors
SELECT entrant, member FROM places WHERE entrant IN (SELECT entrant FROM versions);

ALTER TABLE versions ADD COLUMN uploader INTEGER REFERENCES members;
UPDATE versions SET uploader = entrant WHERE file != '';
ALTER TABLE versions ADD COLUMN late INTEGER NOT NULL DEFAULT 0;  -- as a course system says
ALTER TABLE versions ADD COLUMN leftover INTEGER;  -- the one whose settling made it this entrant's
-- Fingerprints are made in another way. An entrant's next check works theirs out again.
UPDATE versions SET fingerprint = '' WHERE file != '';

ALTER TABLE matches ADD COLUMN contest INTEGER NOT NULL DEFAULT 1 REFERENCES contests;
CREATE INDEX matches_of_contests ON matches (contest, id);
-- What a match adds to its table, which outlives its run.
ALTER TABLE matches ADD COLUMN totals TEXT;
-- Its run's bytes on disk; 0 once the run is freed. Older matches have NULL, and are never freed.
ALTER TABLE matches ADD COLUMN size INTEGER;
CREATE INDEX stored_matches ON matches (id) WHERE size > 0;

-- A browser that has followed a link. Signing out, or a new link, deletes its row.
CREATE TABLE sessions (
    token TEXT PRIMARY KEY,  -- the SHA-256 of the token in its cookie
    member INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    began REAL NOT NULL
);
CREATE INDEX sessions_of_members ON sessions (member, began);

-- An entry of a download that fitted no one member, and what the organiser said of it.
CREATE TABLE leftovers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    contest INTEGER NOT NULL REFERENCES contests,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    sender TEXT NOT NULL,
    could_be TEXT NOT NULL,  -- members' ids, as JSON
    is_settled INTEGER NOT NULL DEFAULT 0,
    member INTEGER REFERENCES members,
    version INTEGER REFERENCES versions,
    file TEXT NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (contest, key)
);

-- What a member is writing in the browser.
CREATE TABLE drafts (
    id TEXT PRIMARY KEY,
    member INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    contest INTEGER NOT NULL REFERENCES contests,
    base INTEGER,  -- the id of the version that it began as, which has its other files
    files TEXT NOT NULL,  -- JSON: the text of each file, by name
    stamp TEXT NOT NULL,  -- the browser tab that saved it, and that tab's count of edits
    saved REAL NOT NULL
);
CREATE INDEX drafts_of_members ON drafts (member, contest, saved);

-- How a player did at its contest's milestones. The games are in milestones/PLAYER/.
CREATE TABLE verdicts (player INTEGER PRIMARY KEY REFERENCES versions, record TEXT NOT NULL);
