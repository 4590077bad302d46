-- What a match adds to its table, which outlives its run.
ALTER TABLE matches ADD COLUMN totals TEXT;
-- Its run's bytes on disk; 0 once the run is freed. Older matches have NULL, and are never freed.
ALTER TABLE matches ADD COLUMN size INTEGER;
CREATE INDEX stored_matches ON matches (id) WHERE size > 0;

-- Fingerprints are made in another way. A member's next check works theirs out again.
UPDATE versions SET fingerprint = '' WHERE file != '';
