-- What is wrong now, or was until lately.
CREATE TABLE problems (
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL,
    record  TEXT NOT NULL,
    PRIMARY KEY (kind, subject)
);

-- Whose fault the last failure was: 'channel', 'message', or NULL while that is not known.
ALTER TABLE deliveries ADD COLUMN blame TEXT;
CREATE INDEX deliveries_by_tries ON deliveries (channel, attempts, id) WHERE state = 'pending';
CREATE INDEX deliveries_passed ON deliveries (channel, due)
    WHERE state = 'pending' AND blame = 'message';

-- What was missed before this format is not news.
CREATE INDEX runs_missed ON runs (id) WHERE state = 'missed';
INSERT INTO marks
    SELECT 'missed told', CAST(id AS VARCHAR) FROM runs WHERE state = 'missed'
    ORDER BY id DESC LIMIT 1;

-- Format 1 said only in words that a job's last failure was its gate's.
UPDATE jobs SET memory = '{"gate_failed":true,' || substr(memory, 2)
    WHERE failures > 0 AND state || '' IN ('active', 'paused')
      AND memory LIKE '%"error":"Its __if%';

-- Jobs that store the same commands in the same place share a number, and so do those whose models
-- may write the same folder. NULL: it has no command, or may not write.
ALTER TABLE jobs ADD COLUMN commands BIGINT;
ALTER TABLE jobs ADD COLUMN writes BIGINT;
UPDATE jobs SET commands = -seq
    WHERE spec LIKE '%"run":%' OR spec LIKE '%"only_if":%' OR spec LIKE '%"if_changed":%'
       OR spec LIKE '%"check":%' OR spec LIKE '%"command:%';
UPDATE jobs SET writes = -seq WHERE spec LIKE '%"write"%';
CREATE INDEX jobs_by_commands ON jobs (commands, seq)
    WHERE commands IS NOT NULL AND state || '' IN ('active', 'paused');
CREATE INDEX jobs_by_writes ON jobs (writes, seq)
    WHERE writes IS NOT NULL AND state || '' IN ('active', 'paused');

-- What a turn adds as it goes, so that no step is written twice. These follow turns.transcript,
-- which holds the whole of a turn from format 1.
CREATE TABLE steps (
    id    {serial},
    turn  BIGINT NOT NULL,
    added TEXT NOT NULL                      -- a JSON array
);
CREATE INDEX steps_by_turn ON steps (turn, id);

-- What a message offers to do, as a JSON array. Format 1 has the commands in its text.
ALTER TABLE messages ADD COLUMN choices TEXT;
-- JSON: whether the text is Markdown, the files that go with it, and the question that it puts.
ALTER TABLE messages ADD COLUMN extras TEXT;
UPDATE messages SET extras = '{"markdown":true}'
    WHERE kind IN ('result', 'notice')
      AND EXISTS (SELECT 1 FROM runs r WHERE r.id = messages.run AND substr(r.need, 1, 4) = 'ask|');
UPDATE messages SET extras = '{"output":true}'
    WHERE kind = 'result'
      AND EXISTS (SELECT 1 FROM runs r
                  WHERE r.id = messages.run AND r.step IS NULL AND substr(r.need, 1, 4) = 'run|');

-- A person's message is a run. This says who sent it, and on what terms it is answered.
CREATE TABLE envelopes (
    run          BIGINT PRIMARY KEY,
    conversation TEXT NOT NULL,
    door         TEXT NOT NULL,
    key          TEXT UNIQUE,                -- a message that is sent twice is stored once
    envelope     TEXT NOT NULL
);
CREATE INDEX envelopes_by_conversation ON envelopes (conversation, run);

CREATE TABLE questions (
    id           {serial},
    conversation TEXT NOT NULL,
    door         TEXT NOT NULL,
    node         TEXT NOT NULL,
    at           DOUBLE PRECISION NOT NULL,
    question     TEXT NOT NULL,
    closed       INTEGER NOT NULL DEFAULT 0,
    answer       TEXT
);
CREATE INDEX questions_open ON questions (conversation, id) WHERE closed = 0;
CREATE INDEX questions_by_time ON questions (at);

CREATE TABLE receipts (
    id           {serial},
    conversation TEXT NOT NULL,
    at           DOUBLE PRECISION NOT NULL,
    run          BIGINT,                     -- NULL for a slash command's
    text         TEXT NOT NULL,
    key          TEXT UNIQUE                 -- a command that is sent twice is performed once
);
CREATE INDEX receipts_by_conversation ON receipts (conversation, id);
CREATE INDEX receipts_by_time ON receipts (at);

-- runs.reason is now a code, with its values as a JSON object. Format 1's sentences stay, and are
-- shown as they are, apart from the one that a run which is still open may depend on.
ALTER TABLE runs ADD COLUMN reason_values TEXT;
UPDATE runs SET reason = 'by_hand' WHERE reason = 'run by hand';
-- The accounts in chat apps that belong to the owner. Nobody else is heard.
CREATE TABLE accounts (
    channel TEXT NOT NULL,
    id      TEXT NOT NULL,                   -- the app's own
    name    TEXT NOT NULL,
    chat    TEXT NOT NULL,                   -- JSON: the private chat in which it was paired
    paired  DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (channel, id)
);

-- The conversations that take place in a chat app.
CREATE TABLE chats (
    conversation TEXT PRIMARY KEY,
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,              -- JSON
    language     TEXT                        -- the app's tag, as it last gave one
);

-- What a bot has sent, by the app's id for it.
CREATE TABLE posts (
    message BIGINT NOT NULL,
    part    INTEGER NOT NULL,
    channel TEXT NOT NULL,
    chat    TEXT NOT NULL,                   -- JSON
    id      TEXT NOT NULL,
    at      DOUBLE PRECISION NOT NULL,
    text    TEXT,                            -- kept while it has yet to show what was decided
    waits   INTEGER NOT NULL,                -- 1: it may be decided, so it is looked at
    PRIMARY KEY (message, channel, part)
);
CREATE INDEX posts_by_id ON posts (channel, id);
CREATE INDEX posts_by_chat ON posts (channel, chat, message);
CREATE INDEX posts_waiting ON posts (channel, message) WHERE waits = 1;

-- One row for each bot that has been connected to this store.
CREATE TABLE listeners (
    channel      TEXT PRIMARY KEY,
    bot          TEXT NOT NULL,              -- its name in the app
    node         TEXT,                       -- the one that listens, if it is still on record
    cursor       TEXT,
    code         TEXT,                       -- a digest of the code that pairs an account
    code_expires DOUBLE PRECISION,
    cause        TEXT,                       -- why it cannot listen, if it cannot
    detail       TEXT
);

-- 1: an answer to a person in a chat app. It passes through the outbox, and is not in the inbox.
ALTER TABLE messages ADD COLUMN reply INTEGER NOT NULL DEFAULT 0;

-- What a job remembers of each source that it watches.
CREATE TABLE sources (
    job     BIGINT NOT NULL,
    place   TEXT NOT NULL,                   -- a digest of the address or the path
    record  TEXT NOT NULL,
    lasting INTEGER NOT NULL,                -- 1: it has failed for long enough to be a problem
    PRIMARY KEY (job, place)
);
CREATE INDEX sources_failing ON sources (job) WHERE lasting = 1;

-- What a watch has found. A row goes in the transaction in which a run succeeds with it.
CREATE TABLE items (
    id     {serial},
    job    BIGINT NOT NULL,
    place  TEXT NOT NULL,
    urgent INTEGER NOT NULL,                 -- 1: an event, which is no use once it is over
    run    BIGINT,                           -- the last that was given it
    item   TEXT NOT NULL
);
CREATE INDEX items_by_job ON items (job, id);

-- When time alone next changes a job, apart from firing it: a pause ends, a message is repeated,
-- or a time that was skipped passes. It repeats what the schedule and the memory say.
ALTER TABLE jobs ADD COLUMN deferred_at DOUBLE PRECISION;
CREATE INDEX jobs_deferred ON jobs (deferred_at) WHERE deferred_at IS NOT NULL;

-- 1: the turn ended with no text from a watch, a webhook or the web in front of it.
ALTER TABLE turns ADD COLUMN clean INTEGER NOT NULL DEFAULT 0;

-- What happened within a run, which its own row does not keep.
CREATE TABLE incidents (
    id      {serial},
    run     BIGINT NOT NULL,
    attempt INTEGER NOT NULL,
    at      DOUBLE PRECISION NOT NULL,
    kind    TEXT NOT NULL,
    detail  TEXT NOT NULL,
    again   DOUBLE PRECISION                 -- when what failed is tried again
);
CREATE INDEX incidents_by_run ON incidents (run, id);

CREATE INDEX routines_done ON jobs (routine, seq) WHERE routine IS NOT NULL AND state || '' = 'done';
-- A job that was cancelled before it ran has no run to age by.
CREATE INDEX jobs_cancelled ON jobs (created) WHERE state || '' = 'cancelled';
CREATE INDEX results_confirmed ON reviews (decided) WHERE decision = 'approved' AND phase = 'execute';

-- A process of format 1 looks at the format only when it opens the store. One that opened it
-- earlier, or was frozen meanwhile, must neither read a job nor join as a node. So a column that it
-- reads with every job gets a new name, and its profile, which has no "config", is refused.
ALTER TABLE jobs RENAME COLUMN fired TO fires;
ALTER TABLE nodes RENAME TO old_nodes;
CREATE TABLE nodes (
    id      TEXT PRIMARY KEY,
    profile TEXT NOT NULL,
    CONSTRAINT "the store was upgraded: stop this wakeful and upgrade it"
        CHECK (profile NOT LIKE '{"role":%' OR profile LIKE '%"config":%')
);
-- These have died. A node with no profile is retired, and its work is settled.
INSERT INTO nodes SELECT id, '{}' FROM old_nodes;
DROP TABLE old_nodes;

-- The distinct words in jobs.text of each thousand jobs, so that a search can pass over most.
CREATE TABLE job_words (
    block BIGINT PRIMARY KEY,
    words TEXT                               -- NULL: one of the jobs has been edited or deleted
);
CREATE INDEX job_words_unknown ON job_words (block) WHERE words IS NULL;
