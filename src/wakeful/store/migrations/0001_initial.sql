-- Instants are seconds since 1970 in UTC. {serial} is each database's self-numbering key.
-- Here and in queries, `x || ''` and `x + 0` keep the planner off an index on x that would be slower.

CREATE TABLE jobs (
    seq         {serial},
    id          TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    state       TEXT NOT NULL,
    spec        TEXT NOT NULL,
    schedule    TEXT NOT NULL,
    next_at     DOUBLE PRECISION NOT NULL,  -- 1e18 for never: the databases sort NULL differently
    created     DOUBLE PRECISION NOT NULL,
    fired       INTEGER NOT NULL,
    memory      TEXT,
    node        TEXT,
    waits_for   TEXT,
    -- The rest repeats what the definition or the memory says, for the indexes.
    routine     TEXT,
    source      TEXT,
    failures    INTEGER NOT NULL DEFAULT 0,
    fingerprint BIGINT NOT NULL,
    text        TEXT NOT NULL               -- name, id and the action's start, for searches
);
-- One live job to a name; any number of finished ones.
CREATE UNIQUE INDEX jobs_by_name
    ON jobs (name, (CASE WHEN state = 'active' OR state = 'paused' THEN 0 ELSE seq END));
CREATE INDEX jobs_by_next ON jobs (state, next_at, seq);
CREATE INDEX jobs_by_fingerprint ON jobs (fingerprint)
    WHERE (CASE WHEN state = 'active' OR state = 'paused' THEN 0 ELSE seq END) = 0;
CREATE INDEX jobs_by_event ON jobs (waits_for) WHERE waits_for IS NOT NULL;
CREATE INDEX jobs_by_node ON jobs (node) WHERE node IS NOT NULL;
CREATE INDEX jobs_by_routine ON jobs (routine, seq)
    WHERE routine IS NOT NULL AND state || '' IN ('active', 'paused');
CREATE INDEX jobs_by_source ON jobs (source, seq)
    WHERE source IS NOT NULL AND state || '' IN ('active', 'paused');
CREATE INDEX jobs_failing ON jobs (seq) WHERE failures > 0 AND state || '' IN ('active', 'paused');

CREATE TABLE runs (
    id           {serial},
    job          BIGINT,                     -- NULL for a person's message
    key          TEXT,
    state        TEXT NOT NULL,
    phase        TEXT NOT NULL,
    attempt      INTEGER NOT NULL DEFAULT 0,
    slot         DOUBLE PRECISION NOT NULL,
    need         TEXT NOT NULL,
    conversation TEXT,
    priority     INTEGER NOT NULL DEFAULT 1, -- 0 for a person's message
    step         TEXT,
    input        TEXT,
    node         TEXT,
    retried      INTEGER NOT NULL DEFAULT 0,
    crashes      INTEGER NOT NULL DEFAULT 0,
    stop         TEXT,
    due          DOUBLE PRECISION,           -- 0: ready, whatever the clock says; NULL: held
    started      DOUBLE PRECISION,
    finished     DOUBLE PRECISION,
    result       TEXT,
    error        TEXT,
    reason       TEXT,
    tokens       BIGINT NOT NULL DEFAULT 0,
    usd          DOUBLE PRECISION DEFAULT 0, -- NULL: a price was unknown
    count        INTEGER NOT NULL DEFAULT 1,
    last_slot    DOUBLE PRECISION,
    UNIQUE (job, key)                        -- one run to a slot
);
CREATE UNIQUE INDEX one_turn_at_a_time
    ON runs (conversation) WHERE conversation IS NOT NULL AND state = 'running';
CREATE INDEX runs_by_job ON runs (job, id);
CREATE INDEX runs_open ON runs (job, id) WHERE finished IS NULL;
CREATE INDEX runs_queued ON runs (need, id) WHERE state = 'queued' AND conversation IS NULL;
CREATE INDEX turns_queued
    ON runs (conversation, priority, id) WHERE conversation IS NOT NULL AND state = 'queued';
CREATE INDEX runs_running ON runs (node) WHERE state = 'running';
CREATE INDEX runs_timed ON runs (state, due) WHERE due > 0;

CREATE TABLE reviews (
    job      BIGINT NOT NULL,
    version  INTEGER NOT NULL,
    run      BIGINT NOT NULL,
    phase    TEXT NOT NULL,
    text     TEXT NOT NULL,
    grants   TEXT NOT NULL,
    asked    DOUBLE PRECISION NOT NULL,
    decision TEXT,
    reason   TEXT,
    who      TEXT,
    place    TEXT,
    decided  DOUBLE PRECISION,
    PRIMARY KEY (job, version)
);
CREATE UNIQUE INDEX reviews_pending ON reviews (run) WHERE decision IS NULL;
CREATE INDEX reviews_by_run ON reviews (run, version);

CREATE TABLE messages (
    id           {serial},
    at           DOUBLE PRECISION NOT NULL,
    kind         TEXT NOT NULL,
    text         TEXT NOT NULL,
    name         TEXT,
    run          BIGINT,
    conversation TEXT,
    seen         INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX messages_by_run ON messages (run);
CREATE INDEX messages_by_conversation ON messages (conversation, id) WHERE conversation IS NOT NULL;
CREATE INDEX messages_unseen ON messages (id) WHERE seen = 0;
CREATE INDEX alerts_unseen ON messages (id) WHERE seen = 0 AND kind = 'alert';

CREATE TABLE deliveries (
    id         {serial},
    message    BIGINT NOT NULL,
    channel    TEXT NOT NULL,
    state      TEXT NOT NULL,
    can_wait   INTEGER NOT NULL,
    attempts   INTEGER NOT NULL DEFAULT 0,
    parts_sent INTEGER NOT NULL DEFAULT 0,
    uncertain  INTEGER NOT NULL DEFAULT 0,
    error      TEXT,
    due        DOUBLE PRECISION,
    node       TEXT,
    UNIQUE (message, channel)
);
CREATE UNIQUE INDEX one_send_at_a_time ON deliveries (channel) WHERE state = 'sending';
CREATE INDEX deliveries_pending ON deliveries (channel, id) WHERE state = 'pending';
CREATE INDEX deliveries_failed ON deliveries (id) WHERE state = 'failed';

CREATE TABLE conversations (
    key     TEXT PRIMARY KEY,
    workdir TEXT NOT NULL,
    summary TEXT,
    start   BIGINT NOT NULL DEFAULT 0,       -- turns up to this one are summarised or put away
    cleared DOUBLE PRECISION NOT NULL DEFAULT 0,
    spoke   DOUBLE PRECISION NOT NULL DEFAULT 0
);

CREATE TABLE turns (
    id           {serial},
    run          BIGINT NOT NULL,
    attempt      INTEGER NOT NULL,
    conversation TEXT,
    attended     INTEGER NOT NULL,
    at           DOUBLE PRECISION NOT NULL,
    prompt       TEXT NOT NULL,
    answer       TEXT,
    transcript   TEXT NOT NULL,
    UNIQUE (run, attempt)
);
CREATE INDEX turns_by_conversation
    ON turns (conversation, id, at) WHERE conversation IS NOT NULL;

CREATE TABLE ledger (
    id      {serial},
    day     TEXT NOT NULL,
    job     BIGINT,
    name    TEXT,
    run     BIGINT NOT NULL,
    model   TEXT NOT NULL,
    tokens  BIGINT NOT NULL,
    usd     DOUBLE PRECISION,                -- NULL: the price is unknown
    settled INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX ledger_by_day ON ledger (day, tokens, usd);
CREATE INDEX ledger_by_run ON ledger (run);
CREATE INDEX ledger_by_job ON ledger (job);

-- What each request with an Idempotency-Key made.
CREATE TABLE requests (
    key    TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    made   TEXT NOT NULL,
    at     DOUBLE PRECISION NOT NULL
);
CREATE INDEX requests_by_age ON requests (at);

CREATE TABLE nodes (
    id      TEXT PRIMARY KEY,
    profile TEXT NOT NULL
);

-- Small facts about the store as a whole.
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
