-- Runs unchanged on SQLite and Postgres, so it keeps to TEXT and BIGINT.
-- Times are milliseconds since the Unix epoch. A column named `json` holds a baton-model type.

CREATE TABLE projects (
    id BIGINT PRIMARY KEY,
    -- Names the project's folder, which must not be mistaken for that of another database.
    uuid TEXT NOT NULL,
    name TEXT NOT NULL UNIQUE,
    path TEXT UNIQUE,
    target TEXT,
    demo BIGINT NOT NULL,
    -- Ids are handed out under this row's lock, so they commit in order.
    last_event BIGINT NOT NULL DEFAULT 0,
    last_task BIGINT NOT NULL DEFAULT 0,
    last_message BIGINT NOT NULL DEFAULT 0,
    last_attempt BIGINT NOT NULL DEFAULT 0,
    last_handoff BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE events (
    project BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    news BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, seq)
);

CREATE TABLE members (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    role TEXT,
    managed BIGINT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE messages (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT,
    body TEXT NOT NULL,
    thread TEXT,
    task BIGINT,
    sent_at BIGINT NOT NULL,
    idempotency_key TEXT,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX messages_by_key ON messages (project, sender, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

-- A row stays until its recipient acknowledges the message. The log keeps the receipt.
CREATE TABLE inbox (
    project BIGINT NOT NULL,
    recipient TEXT NOT NULL,
    message BIGINT NOT NULL,
    task BIGINT,
    PRIMARY KEY (project, recipient, message)
);

CREATE TABLE teams (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE tasks (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    status TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX tasks_by_status ON tasks (project, status, id);

-- A revision of the work log is one more entry; of another document, its whole text.
CREATE TABLE documents (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,
    author TEXT NOT NULL,
    body TEXT NOT NULL,
    written_at BIGINT NOT NULL,
    PRIMARY KEY (project, task, name, revision)
);

CREATE TABLE runs (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    active BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task)
);
CREATE INDEX active_runs ON runs (project, task) WHERE active = 1;

CREATE TABLE steps (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    position BIGINT NOT NULL,
    handoff BIGINT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task, position)
);
CREATE UNIQUE INDEX steps_by_handoff ON steps (project, handoff) WHERE handoff IS NOT NULL;

CREATE TABLE attempts (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    task BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX attempts_by_task ON attempts (project, task, id);

-- Each row is a batch of entries.
CREATE TABLE transcripts (
    project BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    position BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, attempt, position)
);

-- Secrets are stored only as SHA-256 hashes.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    project BIGINT,
    attempt BIGINT,
    json TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_attempt ON tokens (project, attempt) WHERE attempt IS NOT NULL;

CREATE TABLE sign_in_codes (
    hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    data TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
