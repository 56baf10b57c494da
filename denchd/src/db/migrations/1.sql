-- Times are milliseconds since the Unix epoch. Enums are stored by the names that JSON uses.

CREATE TABLE workspaces (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    slug TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    password_hash TEXT NOT NULL,
    is_owner INTEGER NOT NULL
) STRICT;

CREATE TABLE memberships (
    person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    role TEXT NOT NULL,
    PRIMARY KEY (person, workspace)
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_ins (
    cookie_hash TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL,
    person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    password_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE TRIGGER password_changed AFTER UPDATE OF password_hash ON people BEGIN
    DELETE FROM sign_ins WHERE person = new.id;
END;
CREATE TABLE invitations (
    token_hash TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    role TEXT NOT NULL,
    invited_by TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

-- The writes that other machines have lately asked for, oldest first.
CREATE TABLE receipts (id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL, reply TEXT) STRICT;

-- The link that sets the first password, until one is set.
CREATE TABLE setup_links (token TEXT PRIMARY KEY) STRICT;

CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    identity TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    trust TEXT NOT NULL,
    token_hash TEXT UNIQUE,
    last_seen_at INTEGER NOT NULL,
    UNIQUE (workspace, identity)
) STRICT;

CREATE TABLE logins (
    id TEXT PRIMARY KEY,
    code TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    identity TEXT NOT NULL,
    token_hash TEXT NOT NULL,
    status TEXT NOT NULL,
    agent TEXT REFERENCES agents,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    -- Where it came from, if from another machine.
    address TEXT
) STRICT;
CREATE INDEX logins_pending ON logins (expires_at) WHERE status = 'pending';

CREATE TABLE tasks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    title TEXT NOT NULL,
    title_words TEXT NOT NULL,
    status TEXT NOT NULL,
    priority TEXT NOT NULL,
    risk TEXT NOT NULL,
    assignee TEXT REFERENCES agents,
    -- How many prerequisites are unfinished. Triggers keep it true.
    waiting_on INTEGER NOT NULL DEFAULT 0,
    -- The status to go back to once its approvals are decided.
    resume_status TEXT,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    blocker TEXT,
    handoff_from TEXT,
    handoff_note TEXT,
    description TEXT,
    rank INTEGER AS (CASE priority WHEN 'high' THEN 0 WHEN 'medium' THEN 1 ELSE 2 END),
    finished INTEGER AS (status IN ('completed', 'canceled'))
) STRICT;
CREATE INDEX tasks_unfinished ON tasks (workspace, rank) WHERE finished = 0;
CREATE INDEX tasks_finished ON tasks (workspace) WHERE finished = 1;
CREATE INDEX tasks_ready ON tasks (workspace, rank) WHERE status = 'open' AND waiting_on = 0 AND blocker IS NULL;
CREATE INDEX tasks_held ON tasks (assignee, rank) WHERE assignee IS NOT NULL AND finished = 0;
CREATE INDEX tasks_by_assignee ON tasks (assignee, status) WHERE assignee IS NOT NULL;
CREATE INDEX tasks_handed_over ON tasks (assignee) WHERE handoff_from IS NOT NULL;
CREATE INDEX tasks_in_columns ON tasks (workspace, status, iif(finished, -updated_at, rank));
CREATE INDEX tasks_by_title ON tasks (workspace, title_words) WHERE finished = 0;

CREATE TABLE dependencies (
    task TEXT NOT NULL REFERENCES tasks (id),
    prerequisite TEXT NOT NULL REFERENCES tasks (id),
    note TEXT,
    PRIMARY KEY (task, prerequisite)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependents ON dependencies (prerequisite);

CREATE TABLE lost_claims (
    task TEXT NOT NULL REFERENCES tasks (id),
    agent TEXT NOT NULL REFERENCES agents,
    PRIMARY KEY (task, agent)
) STRICT, WITHOUT ROWID;

-- Counting 100,000 tasks for every briefing would be too slow.
CREATE TABLE task_counts (
    workspace INTEGER NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (workspace, status)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO task_counts VALUES (new.workspace, new.status, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER task_moved AFTER UPDATE OF status ON tasks WHEN new.status != old.status BEGIN
    UPDATE task_counts SET count = count - 1 WHERE workspace = old.workspace AND status = old.status;
    INSERT INTO task_counts VALUES (new.workspace, new.status, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER task_finished AFTER UPDATE OF status ON tasks WHEN new.finished != old.finished BEGIN
    UPDATE tasks SET waiting_on = waiting_on + old.finished - new.finished
    WHERE id IN (SELECT task FROM dependencies WHERE prerequisite = new.id);
END;
CREATE TRIGGER dependency_added AFTER INSERT ON dependencies BEGIN
    UPDATE tasks SET waiting_on = waiting_on + (SELECT 1 - finished FROM tasks WHERE id = new.prerequisite)
    WHERE id = new.task;
END;
CREATE TRIGGER dependency_removed AFTER DELETE ON dependencies BEGIN
    UPDATE tasks SET waiting_on = waiting_on - (SELECT 1 - finished FROM tasks WHERE id = old.prerequisite)
    WHERE id = old.task;
END;

CREATE TABLE log (
    -- The workspace's number times 2^40, plus the entry's id: each log is one run of rows.
    position INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor_id TEXT NOT NULL,
    actor TEXT NOT NULL,
    kind TEXT NOT NULL,
    task TEXT,
    hash BLOB NOT NULL,
    message TEXT NOT NULL
) STRICT;
CREATE INDEX log_by_time ON log (at);
CREATE INDEX log_by_actor ON log (actor_id);
CREATE INDEX log_by_kind ON log (kind);
CREATE INDEX log_by_task ON log (task) WHERE task IS NOT NULL;
CREATE TRIGGER log_is_not_edited BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER log_is_not_cut BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

-- Filled in batches, away from the path of a write; `log_indexed` says how far.
CREATE VIRTUAL TABLE log_text USING fts5 (message, content = '', columnsize = 0, detail = none, tokenize = trigram);
CREATE TABLE log_indexed (workspace INTEGER PRIMARY KEY, position INTEGER NOT NULL) STRICT;

CREATE TABLE approvals (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    agent TEXT NOT NULL REFERENCES agents,
    kind TEXT NOT NULL,
    risk TEXT NOT NULL,
    status TEXT NOT NULL,
    via TEXT,
    task TEXT REFERENCES tasks (id),
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    decided_at INTEGER,
    decided_by TEXT,
    code TEXT NOT NULL,
    wrong_codes INTEGER NOT NULL DEFAULT 0,
    slug TEXT,
    account TEXT,
    -- Digests of exactly what may run, and of the tool as it was defined then. Free text has neither.
    binding TEXT,
    definition TEXT,
    used_at INTEGER,
    run TEXT,
    outcome TEXT,
    why TEXT,
    question TEXT,
    note TEXT,
    evidence TEXT,
    title TEXT NOT NULL,
    reason TEXT,
    -- Still able to lead to something, and so still able to expire.
    live INTEGER AS (status = 'pending' OR status = 'approved' AND binding IS NOT NULL AND used_at IS NULL)
) STRICT;
CREATE INDEX approvals_by_workspace ON approvals (workspace, status);
CREATE INDEX approvals_by_agent ON approvals (agent, status);
CREATE INDEX approvals_decided ON approvals (agent, decided_at) WHERE decided_at IS NOT NULL;
CREATE INDEX approvals_last_decided ON approvals (workspace, decided_at) WHERE decided_at IS NOT NULL;
CREATE INDEX approvals_by_task ON approvals (task) WHERE task IS NOT NULL AND status = 'pending';
CREATE INDEX approvals_by_binding ON approvals (agent, binding) WHERE live = 1;
CREATE INDEX approvals_by_expiry ON approvals (workspace, expires_at) WHERE live = 1;

-- Apart, so that deciding does not rewrite megabytes.
CREATE TABLE approval_arguments (approval TEXT PRIMARY KEY REFERENCES approvals (id), json TEXT NOT NULL) STRICT;

CREATE TABLE remarks (
    approval TEXT NOT NULL REFERENCES approvals (id),
    at INTEGER NOT NULL,
    author TEXT NOT NULL,
    from_human INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX remarks_by_approval ON remarks (approval);

CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    agent TEXT NOT NULL REFERENCES agents,
    slug TEXT NOT NULL,
    account TEXT NOT NULL,
    definition TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX grants_by_tool ON grants (agent, slug);

-- Calls that are with a provider now. Any found at start-up were cut off by a crash.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL,
    slug TEXT NOT NULL,
    approval TEXT,
    task TEXT
) STRICT, WITHOUT ROWID;

-- Counts for the activity chart, by hours since the epoch.
CREATE TABLE hours (
    workspace INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    decisions INTEGER NOT NULL,
    PRIMARY KEY (workspace, hour)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER call_counted AFTER INSERT ON runs BEGIN
    INSERT INTO hours VALUES (new.workspace, unixepoch() / 3600, 1, 0) ON CONFLICT DO UPDATE SET calls = calls + 1;
END;
CREATE TRIGGER decision_counted AFTER UPDATE OF via ON approvals WHEN new.via IS NOT NULL BEGIN
    INSERT INTO hours VALUES (new.workspace, unixepoch() / 3600, 0, 1) ON CONFLICT DO UPDATE SET decisions = decisions + 1;
END;

CREATE TABLE channels (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    kind TEXT NOT NULL,
    -- Both are secrets: an address is often all that guards its receiver, and the key signs a webhook.
    address TEXT NOT NULL,
    key BLOB NOT NULL,
    UNIQUE (workspace, kind, address)
) STRICT;

-- Tools that have run without error, which search prefers.
CREATE TABLE used_tools (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    slug TEXT NOT NULL,
    PRIMARY KEY (workspace, slug)
) STRICT, WITHOUT ROWID;

-- What the embedding model made of each tool, by the digest of the text that it was given.
CREATE TABLE vectors (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    digest BLOB NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (workspace, digest)
) STRICT;

CREATE TABLE policies (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    effect TEXT NOT NULL,
    pattern TEXT NOT NULL,
    agent TEXT REFERENCES agents
) STRICT;

-- The owner's changes to which shell commands ask.
CREATE TABLE hook_patterns (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    effect TEXT NOT NULL,
    pattern TEXT NOT NULL,
    UNIQUE (workspace, pattern)
) STRICT;

CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE memories (
    number INTEGER PRIMARY KEY,
    workspace INTEGER NOT NULL REFERENCES workspaces,
    key TEXT NOT NULL COLLATE NOCASE,
    kind TEXT NOT NULL,
    tags TEXT NOT NULL,
    saved_by TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (workspace, key)
) STRICT;
CREATE VIRTUAL TABLE memory_text USING fts5 (
    key, tags, text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER memory_saved AFTER INSERT ON memories BEGIN
    INSERT INTO memory_text (rowid, key, tags, text) VALUES (new.number, new.key, new.tags, new.text);
END;
CREATE TRIGGER memory_forgotten AFTER DELETE ON memories BEGIN
    DELETE FROM memory_text WHERE rowid = old.number;
END;

CREATE TABLE connections (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    toolkit TEXT NOT NULL,
    account TEXT NOT NULL,
    provider TEXT NOT NULL,
    status TEXT NOT NULL,
    -- How to reach it, as JSON that may hold secrets. NULL for an account at the gateway.
    config TEXT,
    -- What its owner calls it at the gateway.
    alias TEXT,
    PRIMARY KEY (workspace, toolkit, account)
) STRICT;

CREATE TABLE gateways (
    workspace INTEGER PRIMARY KEY REFERENCES workspaces,
    -- JSON that holds the key.
    settings TEXT NOT NULL
) STRICT;

-- The gateway's toolkits whose tools are on disk.
CREATE TABLE gateway_toolkits (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    toolkit TEXT NOT NULL,
    fetched_at INTEGER NOT NULL,
    PRIMARY KEY (workspace, toolkit)
) STRICT, WITHOUT ROWID;

-- Every toolkit that the gateway has, so that a search can name one that is not on disk.
CREATE TABLE gateway_offers (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    toolkit TEXT NOT NULL,
    PRIMARY KEY (workspace, toolkit)
) STRICT, WITHOUT ROWID;

CREATE TABLE tools (
    workspace INTEGER NOT NULL REFERENCES workspaces,
    slug TEXT NOT NULL,
    toolkit TEXT NOT NULL,
    -- What its provider calls it.
    name TEXT NOT NULL,
    hints TEXT NOT NULL,
    definition TEXT NOT NULL,
    -- The gateway's, sent with each call.
    version TEXT,
    deprecated INTEGER NOT NULL,
    description TEXT NOT NULL,
    schema TEXT NOT NULL,
    PRIMARY KEY (workspace, slug)
) STRICT;
CREATE INDEX tools_by_toolkit ON tools (workspace, toolkit);
