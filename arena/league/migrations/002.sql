-- A browser that has followed a link. Signing out, or a new link, deletes its row.
CREATE TABLE sessions (
    token TEXT PRIMARY KEY,  -- the SHA-256 of the token in its cookie
    member INTEGER NOT NULL REFERENCES members,
    began REAL NOT NULL
);
CREATE INDEX sessions_of_members ON sessions (member, began);

-- A deadline includes its last minute.
UPDATE settings SET value = value + 59.999
WHERE key = 'deadline' AND value != 'null' AND value % 60 = 0;

-- What a match adds to its table, which outlives its run.
ALTER TABLE matches ADD COLUMN totals TEXT;
-- Its run's bytes on disk; 0 once the run is freed. Older matches have NULL, and are never freed.
ALTER TABLE matches ADD COLUMN size INTEGER;
CREATE INDEX stored_matches ON matches (id) WHERE size > 0;

-- Fingerprints are made in another way. A member's next check works theirs out again.
UPDATE versions SET fingerprint = '' WHERE file != '';

-- A final knows its members by id, but one that 0.2.0 played has only the names that they had.
ALTER TABLE members ADD COLUMN name_at_upgrade TEXT;
UPDATE members SET name_at_upgrade = name;
