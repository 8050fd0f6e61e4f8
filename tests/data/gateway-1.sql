-- A data folder of format 1, as release 0.1.0 left it in the middle of a job.
BEGIN;
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    created TEXT NOT NULL,
    settings TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued',
    error TEXT,
    result TEXT
);
CREATE TABLE tallies (
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    null_kind TEXT NOT NULL,
    scheme TEXT NOT NULL,
    codec TEXT NOT NULL,
    channel TEXT NOT NULL,
    detector TEXT NOT NULL,
    snr_db REAL NOT NULL,
    capacity_ratio REAL NOT NULL,
    clip TEXT NOT NULL,
    valid INTEGER NOT NULL,
    scores BLOB NOT NULL,
    hidden BLOB NOT NULL,
    PRIMARY KEY (job, null_kind)
);
PRAGMA user_version = 1;
COMMIT;
INSERT INTO jobs (id, kind, created, status, settings) VALUES (
    'old', 'transmission', '2026-12-30T12:00:00+00:00', 'running',
    '{"scheme":"keyed","covert":false,"codec":"grid","channel":"awgn","snr_db":25.0,"willie_snr_db":25.0,"design_snr_db":25.0,"dither":true,"capacity_ratio":1.0,"trim_secret":false,"seed":null,"detector":"ensemble","record":false}'
);
