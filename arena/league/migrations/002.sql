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
