-- Runs on SQLite and Postgres, so it keeps to TEXT and BIGINT. The store adds the search index,
-- and on SQLite keeps the tables marked as clustered in the order of their key.
-- Times are milliseconds since the Unix epoch. A column named `json` holds a baton-model type.

CREATE TABLE migrations (version BIGINT PRIMARY KEY);

CREATE TABLE projects (
    id BIGINT PRIMARY KEY,
    -- Names the project's folder, which must not be mistaken for that of another database.
    uuid TEXT NOT NULL,
    name TEXT NOT NULL UNIQUE,
    path TEXT UNIQUE,
    url TEXT UNIQUE,
    target TEXT,
    -- 'open', 'archived' or 'deleted'. The row stays, so that its id is never used again.
    state TEXT NOT NULL DEFAULT 'open',
    -- The server that sees to it, for as long as that is in `servers`.
    leader TEXT,
    demo BIGINT NOT NULL,
    paused BIGINT NOT NULL DEFAULT 0,
    settings TEXT NOT NULL DEFAULT '{}',
    -- What its runs used on the last day that they used anything.
    spending TEXT NOT NULL DEFAULT '{}',
    -- The search index holds the news up to this event.
    last_indexed BIGINT NOT NULL DEFAULT 0,
    -- Events up to this one may have been removed.
    last_forgotten BIGINT NOT NULL DEFAULT 0,
    -- Ids are handed out under this row's lock, so they commit in order.
    last_event BIGINT NOT NULL DEFAULT 0,
    last_task BIGINT NOT NULL DEFAULT 0,
    last_message BIGINT NOT NULL DEFAULT 0,
    last_attempt BIGINT NOT NULL DEFAULT 0,
    last_handoff BIGINT NOT NULL DEFAULT 0,
    last_parcel BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE events (
    project BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    -- 0 for what the feed leaves out, 1 for a message, 2 for other news.
    news BIGINT NOT NULL,
    task BIGINT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, seq)
);
CREATE INDEX events_by_task ON events (project, task, seq) WHERE task IS NOT NULL;

CREATE TABLE members (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- Newer than the one in `json`, since it changes without an event.
    last_seen BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE messages (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT,
    thread TEXT,
    task BIGINT,
    priority BIGINT NOT NULL,
    requires_ack BIGINT NOT NULL,
    sent_at BIGINT NOT NULL,
    -- The largest BIGINT for a message that never expires.
    expires_at BIGINT NOT NULL,
    idempotency_key TEXT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX messages_by_key ON messages (project, sender, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX broadcasts ON messages (project, id) WHERE recipient IS NULL;
CREATE INDEX messages_to_confirm ON messages (project, recipient, id) WHERE requires_ack = 1;

-- A row stays until its recipient acknowledges the message, so receiving never reads history.
CREATE TABLE inbox (
    project BIGINT NOT NULL,
    recipient TEXT NOT NULL,
    -- 0 for another's message, 1 for one to itself, 2 for its own broadcast.
    own BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    message BIGINT NOT NULL,
    task BIGINT,
    expires_at BIGINT,
    PRIMARY KEY (project, recipient, own, priority, message)
) /* clustered */;
CREATE INDEX inbox_by_expiry ON inbox (project, expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE receipts (
    project BIGINT NOT NULL,
    message BIGINT NOT NULL,
    member TEXT NOT NULL,
    reached TEXT NOT NULL,
    PRIMARY KEY (project, message, member, reached)
) /* clustered */;

CREATE TABLE waits (
    project BIGINT NOT NULL,
    message BIGINT NOT NULL,
    member TEXT NOT NULL,
    other TEXT,
    -- 0 outside a run.
    task BIGINT NOT NULL,
    deadline BIGINT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, message)
);
CREATE INDEX waits_by_member ON waits (project, member, message);
CREATE INDEX waits_by_deadline ON waits (project, deadline) WHERE deadline IS NOT NULL;

CREATE TABLE claims (
    project BIGINT NOT NULL,
    resource TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, resource)
);

CREATE TABLE teams (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE roles (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE schedules (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- The columns between `id` and `json` repeat parts of `json`, to find tasks by.
CREATE TABLE tasks (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    status TEXT NOT NULL,
    -- The order of a column on the board.
    rank BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    parent BIGINT,
    -- Set while it is ready: a member's name, '' for any member, or 'baton' for a run to start.
    taker TEXT,
    old_id TEXT,
    facets TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX tasks_by_status ON tasks (project, status, id);
CREATE INDEX tasks_by_rank ON tasks (project, status, rank, id);
CREATE INDEX ready_tasks ON tasks (project, taker, rank, id) WHERE taker IS NOT NULL;
CREATE INDEX tasks_by_old_id ON tasks (project, old_id, id) WHERE old_id IS NOT NULL;

-- The graph of baton_model::links. `task` is the one whose fields make the link.
CREATE TABLE links (
    project BIGINT NOT NULL,
    waiter BIGINT NOT NULL,
    awaited BIGINT NOT NULL,
    task BIGINT NOT NULL,
    PRIMARY KEY (project, waiter, awaited, task)
) /* clustered */;
CREATE INDEX links_by_awaited ON links (project, awaited);
CREATE INDEX links_by_task ON links (project, task);

-- A revision of the work log is one more entry; of another part, its whole content.
CREATE TABLE documents (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    part TEXT NOT NULL,
    revision BIGINT NOT NULL,
    -- 0 once a later revision has replaced it.
    live BIGINT NOT NULL,
    json TEXT NOT NULL,
    -- Base64 for an attachment.
    body TEXT NOT NULL,
    PRIMARY KEY (project, task, part, revision)
);

CREATE TABLE comments (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    id BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task, id)
);

-- `added` and `archived` are revisions, which are numbered by their events.
CREATE TABLE context (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    id BIGINT NOT NULL,
    added BIGINT NOT NULL,
    archived BIGINT,
    words TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task, id)
);

-- Each imported record as it last was, to tell what a file has changed and to export it whole.
CREATE TABLE origins (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    task BIGINT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- The tasks whose status Beads has yet to be told.
CREATE TABLE owed_reports (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    PRIMARY KEY (project, task)
);

CREATE TABLE runs (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    root BIGINT NOT NULL,
    active BIGINT NOT NULL,
    wants_slot BIGINT NOT NULL,
    unfinished BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task)
);
CREATE INDEX runs_by_root ON runs (project, root, task);
CREATE INDEX active_runs ON runs (project, task) WHERE active = 1;
CREATE INDEX unfinished_runs ON runs (project, task) WHERE unfinished = 1;

-- `key` names the files, the set-up, and the checks up to this one.
CREATE TABLE check_results (
    project BIGINT NOT NULL,
    key TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, key)
);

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
    -- When each of its tool calls was made, and its first line.
    calls TEXT,
    json TEXT NOT NULL,
    PRIMARY KEY (project, attempt, position)
);

-- One for each whole run, of which a task can have several.
CREATE TABLE tallies (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    run BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task, run)
);
CREATE INDEX tallies_by_start ON tallies (project, started_at);

-- Encrypted with the key in the data folder.
CREATE TABLE secrets (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- Tasks that came by A2A. `json` is the task as its caller was first told of it.
CREATE TABLE calls (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    agent TEXT NOT NULL,
    caller TEXT NOT NULL,
    context TEXT NOT NULL,
    -- A hash of the message that started a run, by which a caller's retry is known.
    opened_by TEXT,
    state TEXT NOT NULL,
    -- The event and the time of its last status.
    changed BIGINT NOT NULL,
    changed_at BIGINT NOT NULL,
    -- In bytes, with its updates.
    size BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task)
);
CREATE INDEX calls_by_caller ON calls (project, agent, caller, changed);
CREATE INDEX calls_by_context ON calls (project, context);
CREATE INDEX calls_by_opening ON calls (project, opened_by) WHERE opened_by IS NOT NULL;

-- The content of each `call_updated` event, which is too large to go to every viewer.
CREATE TABLE call_updates (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    is_artifact BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, task, seq)
);

CREATE TABLE pushes (
    project BIGINT NOT NULL,
    task BIGINT NOT NULL,
    id TEXT NOT NULL,
    -- The last update that it is through with, and how often the next has failed.
    delivered BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    live BIGINT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (project, task, id)
);
CREATE INDEX live_pushes ON pushes (project, task) WHERE live = 1;

CREATE TABLE remotes (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- Its address and token.
    sealed TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- Commits that are in no branch of the repository, as git packs. With these a mirror can be rebuilt.
CREATE TABLE parcels (
    project BIGINT NOT NULL,
    id BIGINT NOT NULL,
    -- 0 for those of a plain folder, each of which builds on those before.
    task BIGINT NOT NULL,
    pack TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, id)
);

CREATE TABLE packs (
    project BIGINT NOT NULL,
    pack TEXT NOT NULL,
    position BIGINT NOT NULL,
    base64 TEXT NOT NULL,
    PRIMARY KEY (project, pack, position)
);

CREATE TABLE hooks (
    project BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- Its address, and the key that it is signed with.
    sealed TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- What each webhook has yet to be told.
CREATE TABLE outbox (
    project BIGINT NOT NULL,
    hook TEXT NOT NULL,
    seq BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (project, hook, seq)
);

CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    -- By Argon2id.
    password TEXT,
    -- The provider, and who it says this is.
    subject TEXT UNIQUE,
    json TEXT NOT NULL
);

-- Since the last good one. A name need not be an account's, or this would tell which are.
CREATE TABLE sign_in_tries (
    name TEXT PRIMARY KEY,
    tries BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);

-- `id` begins with the time. `place` is a project's name, and outlasts that project.
CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    place TEXT,
    who TEXT NOT NULL,
    json TEXT NOT NULL
) /* clustered */;

-- A lease each. One whose `beat` stands still is removed by another.
CREATE TABLE servers (
    id TEXT PRIMARY KEY,
    -- Its host and data folder, which only one server can have at a time.
    place TEXT NOT NULL,
    beat BIGINT NOT NULL,
    -- The public half of a key to which another server is to seal secrets.key, and then that.
    key_request TEXT,
    key_reply TEXT,
    json TEXT NOT NULL
);

CREATE TABLE runners (
    name TEXT PRIMARY KEY,
    server TEXT,
    draining BIGINT NOT NULL,
    json TEXT NOT NULL
);

CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- These secrets are stored only as SHA-256 hashes.
CREATE TABLE shares (
    hash TEXT PRIMARY KEY,
    project BIGINT NOT NULL,
    json TEXT NOT NULL
);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    project BIGINT,
    member TEXT,
    -- Set where it ends with a process: the id of an attempt, or 0 for a spawned peer.
    attempt BIGINT,
    account TEXT,
    expires_at BIGINT,
    used_at BIGINT,
    json TEXT NOT NULL
);
CREATE INDEX tokens_by_member ON tokens (project, member);

CREATE TABLE sign_in_codes (
    hash TEXT PRIMARY KEY,
    account TEXT,
    expires_at BIGINT NOT NULL,
    json TEXT NOT NULL
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    data TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
