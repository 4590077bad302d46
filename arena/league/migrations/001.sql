-- Once released, a migration never changes: add 002.sql. Times are seconds since 1970.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE members (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    alias TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('member', 'organiser', 'house')),
    student TEXT,  -- their line of the roster, as JSON
    link TEXT UNIQUE,  -- the SHA-256 of the secret in their link
    revoked INTEGER NOT NULL DEFAULT 0,
    playing INTEGER REFERENCES versions
);

CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    member INTEGER NOT NULL REFERENCES members,
    number INTEGER NOT NULL,
    uploaded REAL NOT NULL,
    file TEXT NOT NULL,  -- its name in entries/ID/; empty for a house bot
    digest TEXT NOT NULL,  -- of the upload, or a house bot's hash
    size INTEGER NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('waiting', 'passed', 'failed', 'removed')),
    by_organiser INTEGER NOT NULL,
    charged INTEGER NOT NULL,  -- whether it counts towards the member's quota
    hash TEXT NOT NULL DEFAULT '',
    fingerprint TEXT NOT NULL DEFAULT '',
    player INTEGER REFERENCES versions,  -- the member's first version with the same code
    findings TEXT NOT NULL DEFAULT '{}',  -- for each variant that it plays
    game_seconds REAL NOT NULL DEFAULT 0,  -- its own time in a game of the check
    report TEXT NOT NULL DEFAULT 'null',  -- the check's
    UNIQUE (member, number)
);
CREATE INDEX waiting_versions ON versions (id) WHERE status = 'waiting';

-- A match is some deals at one table. Its games are the run in runs/.
CREATE TABLE matches (
    id INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    practice INTEGER NOT NULL,
    played REAL NOT NULL,
    seed TEXT NOT NULL UNIQUE,
    deals INTEGER NOT NULL,
    leads TEXT NOT NULL  -- for each deal, and each two players, the first one's lead
);

CREATE TABLE seats (
    match INTEGER NOT NULL REFERENCES matches,
    position INTEGER NOT NULL,  -- the seat in the first game of each deal
    member INTEGER NOT NULL REFERENCES members,
    version INTEGER NOT NULL REFERENCES versions,
    player INTEGER NOT NULL REFERENCES versions,
    score REAL NOT NULL,
    faults INTEGER NOT NULL,
    moves INTEGER NOT NULL,
    seconds REAL NOT NULL,
    output TEXT NOT NULL,
    PRIMARY KEY (match, position)
);
CREATE INDEX seats_of_members ON seats (member, match);
CREATE INDEX seats_of_players ON seats (player, match);

-- What all the counted matches of the same players add up to. The standings need nothing else.
CREATE TABLE tables (
    variant TEXT NOT NULL,
    first INTEGER NOT NULL,
    second INTEGER NOT NULL,
    players TEXT NOT NULL,
    sums TEXT NOT NULL,
    PRIMARY KEY (first, second, players, variant)
) WITHOUT ROWID;

-- A player's row when it was last in the standings.
CREATE TABLE ratings (
    player INTEGER NOT NULL REFERENCES versions,
    variant TEXT NOT NULL,
    row TEXT NOT NULL,
    PRIMARY KEY (player, variant)
);

-- Each different fault of a version, with the first deal in which it came.
CREATE TABLE faults (
    version INTEGER NOT NULL REFERENCES versions,
    likeness TEXT NOT NULL,
    fault TEXT NOT NULL,
    games INTEGER NOT NULL,
    match INTEGER NOT NULL REFERENCES matches,
    deal INTEGER NOT NULL,
    PRIMARY KEY (version, likeness)
);

CREATE TABLE practices (
    id INTEGER PRIMARY KEY,
    member INTEGER NOT NULL REFERENCES members,
    version INTEGER NOT NULL REFERENCES versions,
    house INTEGER NOT NULL REFERENCES versions,
    variant TEXT NOT NULL,
    asked REAL NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('waiting', 'played', 'failed')),
    match INTEGER REFERENCES matches
);
CREATE INDEX practices_of_members ON practices (member, id);
CREATE INDEX waiting_practices ON practices (id) WHERE status = 'waiting';

-- The arena's own failures, for the organiser.
CREATE TABLE failures (
    message TEXT PRIMARY KEY,
    latest REAL NOT NULL,
    times INTEGER NOT NULL
);
