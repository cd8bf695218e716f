CREATE TABLE sources (
  name TEXT NOT NULL,
  env TEXT NOT NULL,
  location TEXT NOT NULL,
  generation BIGINT DEFAULT '0' NOT NULL,
  pinned_revision TEXT,
  last_attempt_at TEXT,
  last_success_at TEXT,
  error TEXT,
  standing TEXT DEFAULT '{}' NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE files (
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (source, path)
) WITHOUT ROWID;

CREATE TABLE needs (
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  needed TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (source, path, needed)
) WITHOUT ROWID;
CREATE INDEX needs_by_needed ON needs (source, needed, fingerprint);

CREATE TABLE passes (
  id INTEGER NOT NULL,
  source TEXT NOT NULL,
  result TEXT NOT NULL,
  at TEXT NOT NULL,
  seconds DOUBLE NOT NULL,
  repeats INTEGER NOT NULL,
  error TEXT,
  "commit" TEXT,
  report TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE INDEX passes_by_source ON passes (source, id);

CREATE TABLE approvals (
  source TEXT NOT NULL,
  hold_id TEXT NOT NULL,
  PRIMARY KEY (source, hold_id)
);

CREATE TABLE suspensions (
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  reason TEXT NOT NULL,
  actor TEXT NOT NULL,
  until TEXT,
  PRIMARY KEY (kind, subject)
);

CREATE TABLE pass_requests (
  source TEXT NOT NULL,
  number BIGINT NOT NULL,
  PRIMARY KEY (source)
);

CREATE TABLE replicas (
  id TEXT NOT NULL,
  expires_at DOUBLE NOT NULL,
  offers TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE leases (
  name TEXT NOT NULL,
  holder TEXT,
  epoch BIGINT NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE resources (
  id TEXT NOT NULL,
  kind TEXT NOT NULL,
  identity TEXT NOT NULL,
  name TEXT NOT NULL,
  source TEXT,
  path TEXT,
  slot TEXT,
  revision TEXT,
  orphaned BOOLEAN NOT NULL,
  deleted BOOLEAN NOT NULL,
  generation BIGINT NOT NULL,
  created_by TEXT,
  created_at TEXT NOT NULL,
  updated_at TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX one_owner ON resources (kind, identity) WHERE source IS NOT NULL AND NOT orphaned;
CREATE INDEX resources_by_identity ON resources (identity, kind);
CREATE INDEX resources_by_name ON resources (kind, deleted, name, id);
CREATE INDEX resources_by_path ON resources (source, path, kind, deleted, orphaned);

CREATE TABLE resource_versions (
  id INTEGER NOT NULL,
  resource_id TEXT NOT NULL,
  state TEXT NOT NULL,
  action TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  revision TEXT NOT NULL,
  created_at TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE INDEX resource_versions_by_resource ON resource_versions (resource_id, id);

CREATE TABLE marks (
  id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
  resource_id TEXT NOT NULL
);

CREATE TABLE pruned (
  resource_id TEXT NOT NULL,
  check_id TEXT NOT NULL,
  expires_at TEXT NOT NULL,
  PRIMARY KEY (resource_id, check_id)
);
CREATE INDEX pruned_by_expiry ON pruned (expires_at);

CREATE TABLE own_write (
  id INTEGER NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE audit_events (
  seq INTEGER NOT NULL,
  time TEXT NOT NULL,
  type TEXT NOT NULL,
  source TEXT NOT NULL,
  resource_id TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  data TEXT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (seq)
);

CREATE TABLE audit_head (
  id INTEGER NOT NULL,
  workspace_id TEXT NOT NULL,
  seq BIGINT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE audit_runs (
  last_seq INTEGER NOT NULL,
  first_seq BIGINT NOT NULL,
  time TEXT NOT NULL,
  source TEXT NOT NULL,
  resource_id TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  PRIMARY KEY (last_seq)
);
CREATE INDEX audit_runs_by_actor ON audit_runs (actor, last_seq);
CREATE INDEX audit_runs_by_cause ON audit_runs (cause, last_seq);
CREATE INDEX audit_runs_by_resource_id ON audit_runs (resource_id, last_seq);
CREATE INDEX audit_runs_by_source ON audit_runs (source, last_seq);
CREATE INDEX audit_runs_by_time ON audit_runs (time, last_seq);

CREATE TABLE sink_cursors (
  sink TEXT NOT NULL,
  seq BIGINT NOT NULL,
  PRIMARY KEY (sink)
);

CREATE TABLE connections (
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  env TEXT NOT NULL,
  type TEXT NOT NULL,
  config TEXT NOT NULL,
  source TEXT,
  created_by TEXT,
  created_at TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX connections_by_name ON connections (name, env);

CREATE TABLE suites (
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  description TEXT,
  connection_id TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE suite_settings (
  suite_id TEXT NOT NULL,
  settings TEXT NOT NULL,
  PRIMARY KEY (suite_id)
);

CREATE TABLE checks (
  suite_id TEXT NOT NULL,
  name TEXT NOT NULL,
  kind TEXT DEFAULT 'expectation' NOT NULL,
  expectation_type TEXT DEFAULT '' NOT NULL,
  dimension TEXT,
  engine TEXT DEFAULT 'gx' NOT NULL,
  config TEXT DEFAULT '{}' NOT NULL,
  source_connection_id TEXT,
  warn_threshold DOUBLE,
  fail_threshold DOUBLE,
  critical_threshold DOUBLE,
  enabled BOOLEAN DEFAULT 1 NOT NULL,
  position INTEGER DEFAULT '0' NOT NULL,
  id TEXT NOT NULL,
  PRIMARY KEY (suite_id, id)
);

CREATE TABLE check_versions (
  suite_id TEXT NOT NULL,
  name TEXT NOT NULL,
  kind TEXT DEFAULT 'expectation' NOT NULL,
  expectation_type TEXT DEFAULT '' NOT NULL,
  dimension TEXT,
  engine TEXT DEFAULT 'gx' NOT NULL,
  config TEXT DEFAULT '{}' NOT NULL,
  source_connection_id TEXT,
  warn_threshold DOUBLE,
  fail_threshold DOUBLE,
  critical_threshold DOUBLE,
  enabled BOOLEAN DEFAULT 1 NOT NULL,
  position INTEGER DEFAULT '0' NOT NULL,
  id TEXT NOT NULL,
  version_no INTEGER NOT NULL,
  action TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  revision TEXT NOT NULL,
  created_at TEXT NOT NULL,
  PRIMARY KEY (suite_id, id, version_no)
) WITHOUT ROWID;

CREATE TABLE suite_shares (
  suite_id TEXT NOT NULL,
  user_name TEXT NOT NULL,
  permission TEXT NOT NULL,
  PRIMARY KEY (suite_id, user_name)
);

CREATE TABLE check_results (
  suite_id TEXT NOT NULL,
  check_id TEXT NOT NULL,
  run_id TEXT NOT NULL,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  metric DOUBLE,
  element_count BIGINT,
  unexpected_count BIGINT,
  reported_by TEXT NOT NULL,
  reported_at TEXT NOT NULL,
  PRIMARY KEY (suite_id, check_id, run_id)
) WITHOUT ROWID;

CREATE TABLE tokens (
  id TEXT NOT NULL,
  hash TEXT NOT NULL,
  user_name TEXT NOT NULL,
  role TEXT NOT NULL,
  created_by TEXT NOT NULL,
  created_at TEXT NOT NULL,
  expires_at TEXT NOT NULL,
  revoked_at TEXT,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX tokens_by_hash ON tokens (hash);

CREATE TABLE pins (
  id TEXT NOT NULL,
  contract TEXT NOT NULL,
  consumer TEXT NOT NULL,
  major INTEGER NOT NULL,
  projections TEXT NOT NULL,
  examples TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE contracts (
  id TEXT NOT NULL,
  group_id TEXT NOT NULL,
  artifact_id TEXT NOT NULL,
  artifact_type TEXT NOT NULL,
  name TEXT,
  description TEXT,
  labels TEXT DEFAULT '{}' NOT NULL,
  subjects TEXT DEFAULT '[]' NOT NULL,
  compatibility TEXT DEFAULT 'BACKWARD' NOT NULL,
  tags TEXT DEFAULT '{}' NOT NULL,
  ruleset TEXT DEFAULT '{}' NOT NULL,
  next_compatibility_group TEXT,
  status TEXT,
  stage TEXT,
  owner_team TEXT,
  owner_domain TEXT,
  support_contact TEXT,
  classification TEXT,
  deprecation_reason TEXT,
  stable_date TEXT,
  deprecated_date TEXT,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX contracts_by_name ON contracts (group_id, artifact_id);

CREATE TABLE contract_versions (
  contract_id TEXT NOT NULL,
  position INTEGER NOT NULL,
  version TEXT NOT NULL,
  global_id INTEGER NOT NULL,
  fingerprint TEXT NOT NULL,
  compatibility_group TEXT,
  tags TEXT DEFAULT '{}' NOT NULL,
  ruleset TEXT DEFAULT '{}' NOT NULL,
  path TEXT DEFAULT '' NOT NULL,
  imports TEXT DEFAULT '[]' NOT NULL,
  content TEXT NOT NULL,
  files TEXT DEFAULT '{}' NOT NULL,
  PRIMARY KEY (contract_id, version)
);

CREATE TABLE schema_ids (
  id INTEGER NOT NULL,
  identity TEXT NOT NULL,
  version TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  created_by TEXT NOT NULL,
  created_at TEXT NOT NULL,
  contract TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE contract_subjects (
  subject TEXT NOT NULL,
  contract_id TEXT NOT NULL,
  PRIMARY KEY (subject)
);
CREATE INDEX contract_subjects_by_contract ON contract_subjects (contract_id);

CREATE TABLE contract_terms (
  contract_id TEXT NOT NULL,
  kind TEXT NOT NULL,
  term TEXT NOT NULL,
  PRIMARY KEY (contract_id, kind, term)
) WITHOUT ROWID;
CREATE INDEX contract_terms_by_term ON contract_terms (kind, term);

CREATE TABLE global_rules (
  id INTEGER NOT NULL,
  ruleset TEXT NOT NULL,
  PRIMARY KEY (id)
);
