CREATE TABLE sources (
  name TEXT COLLATE "C" NOT NULL,
  env TEXT NOT NULL,
  location TEXT NOT NULL,
  generation BIGINT DEFAULT '0' NOT NULL,
  pinned_revision TEXT,
  last_attempt_at TEXT,
  last_success_at TEXT,
  error TEXT,
  standing JSON DEFAULT '{}' NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE files (
  source TEXT COLLATE "C" NOT NULL,
  path TEXT COLLATE "C" NOT NULL,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (source, path)
);

CREATE TABLE needs (
  source TEXT COLLATE "C" NOT NULL,
  path TEXT COLLATE "C" NOT NULL,
  needed TEXT COLLATE "C" NOT NULL,
  fingerprint TEXT NOT NULL,
  PRIMARY KEY (source, path, needed)
);
CREATE INDEX needs_by_needed ON needs (source, needed, fingerprint);

CREATE TABLE passes (
  id BIGSERIAL NOT NULL,
  source TEXT COLLATE "C" NOT NULL,
  result TEXT NOT NULL,
  at TEXT NOT NULL,
  seconds DOUBLE PRECISION NOT NULL,
  repeats INTEGER NOT NULL,
  error TEXT,
  commit JSON,
  report JSON NOT NULL,
  PRIMARY KEY (id)
);
CREATE INDEX passes_by_source ON passes (source, id);

CREATE TABLE approvals (
  source TEXT COLLATE "C" NOT NULL,
  hold_id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (source, hold_id)
);

CREATE TABLE suspensions (
  kind TEXT COLLATE "C" NOT NULL,
  subject TEXT COLLATE "C" NOT NULL,
  reason TEXT NOT NULL,
  actor TEXT NOT NULL,
  until TEXT,
  PRIMARY KEY (kind, subject)
);

CREATE TABLE pass_requests (
  source TEXT COLLATE "C" NOT NULL,
  number BIGINT NOT NULL,
  PRIMARY KEY (source)
);

CREATE TABLE replicas (
  id TEXT COLLATE "C" NOT NULL,
  expires_at DOUBLE PRECISION NOT NULL,
  offers JSON NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE leases (
  name TEXT COLLATE "C" NOT NULL,
  holder TEXT COLLATE "C",
  epoch BIGINT NOT NULL,
  PRIMARY KEY (name)
);

CREATE TABLE resources (
  id TEXT COLLATE "C" NOT NULL,
  kind TEXT COLLATE "C" NOT NULL,
  identity TEXT COLLATE "C" NOT NULL,
  name TEXT COLLATE "C" NOT NULL,
  source TEXT COLLATE "C",
  path TEXT COLLATE "C",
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
  id BIGSERIAL NOT NULL,
  resource_id TEXT COLLATE "C" NOT NULL,
  state JSON NOT NULL,
  action TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  revision TEXT NOT NULL,
  created_at TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE INDEX resource_versions_by_resource ON resource_versions (resource_id, id);

CREATE TABLE marks (
  id BIGSERIAL NOT NULL,
  resource_id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE pruned (
  resource_id TEXT COLLATE "C" NOT NULL,
  check_id TEXT COLLATE "C" NOT NULL,
  expires_at TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (resource_id, check_id)
);
CREATE INDEX pruned_by_expiry ON pruned (expires_at);

CREATE TABLE own_write (
  id SERIAL NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE audit_events (
  seq BIGINT NOT NULL,
  time TEXT COLLATE "C" NOT NULL,
  type TEXT NOT NULL,
  source TEXT COLLATE "C" NOT NULL,
  resource_id TEXT COLLATE "C" NOT NULL,
  actor TEXT COLLATE "C" NOT NULL,
  cause TEXT COLLATE "C" NOT NULL,
  data TEXT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (seq)
);

CREATE TABLE audit_head (
  id SERIAL NOT NULL,
  workspace_id TEXT NOT NULL,
  seq BIGINT NOT NULL,
  hash TEXT NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE audit_runs (
  last_seq BIGINT NOT NULL,
  first_seq BIGINT NOT NULL,
  time TEXT COLLATE "C" NOT NULL,
  source TEXT COLLATE "C" NOT NULL,
  resource_id TEXT COLLATE "C" NOT NULL,
  actor TEXT COLLATE "C" NOT NULL,
  cause TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (last_seq)
);
CREATE INDEX audit_runs_by_actor ON audit_runs (actor, last_seq);
CREATE INDEX audit_runs_by_cause ON audit_runs (cause, last_seq);
CREATE INDEX audit_runs_by_resource_id ON audit_runs (resource_id, last_seq);
CREATE INDEX audit_runs_by_source ON audit_runs (source, last_seq);
CREATE INDEX audit_runs_by_time ON audit_runs (time, last_seq);

CREATE TABLE sink_cursors (
  sink TEXT COLLATE "C" NOT NULL,
  seq BIGINT NOT NULL,
  PRIMARY KEY (sink)
);

CREATE TABLE connections (
  id TEXT COLLATE "C" NOT NULL,
  name TEXT COLLATE "C" NOT NULL,
  env TEXT COLLATE "C" NOT NULL,
  type TEXT NOT NULL,
  config JSON NOT NULL,
  source TEXT COLLATE "C",
  created_by TEXT,
  created_at TEXT NOT NULL,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX connections_by_name ON connections (name, env);

CREATE TABLE suites (
  id TEXT COLLATE "C" NOT NULL,
  name TEXT COLLATE "C" NOT NULL,
  description TEXT,
  connection_id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE suite_settings (
  suite_id TEXT COLLATE "C" NOT NULL,
  settings JSON NOT NULL,
  PRIMARY KEY (suite_id)
);

CREATE TABLE checks (
  suite_id TEXT COLLATE "C" NOT NULL,
  name TEXT NOT NULL,
  kind TEXT DEFAULT 'expectation' NOT NULL,
  expectation_type TEXT DEFAULT '' NOT NULL,
  dimension TEXT,
  engine TEXT DEFAULT 'gx' NOT NULL,
  config JSON DEFAULT '{}' NOT NULL,
  source_connection_id TEXT COLLATE "C",
  warn_threshold DOUBLE PRECISION,
  fail_threshold DOUBLE PRECISION,
  critical_threshold DOUBLE PRECISION,
  enabled BOOLEAN DEFAULT true NOT NULL,
  position INTEGER DEFAULT '0' NOT NULL,
  id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (suite_id, id)
);

CREATE TABLE check_versions (
  suite_id TEXT COLLATE "C" NOT NULL,
  name TEXT NOT NULL,
  kind TEXT DEFAULT 'expectation' NOT NULL,
  expectation_type TEXT DEFAULT '' NOT NULL,
  dimension TEXT,
  engine TEXT DEFAULT 'gx' NOT NULL,
  config JSON DEFAULT '{}' NOT NULL,
  source_connection_id TEXT COLLATE "C",
  warn_threshold DOUBLE PRECISION,
  fail_threshold DOUBLE PRECISION,
  critical_threshold DOUBLE PRECISION,
  enabled BOOLEAN DEFAULT true NOT NULL,
  position INTEGER DEFAULT '0' NOT NULL,
  id TEXT COLLATE "C" NOT NULL,
  version_no INTEGER NOT NULL,
  action TEXT NOT NULL,
  actor TEXT NOT NULL,
  cause TEXT NOT NULL,
  revision TEXT NOT NULL,
  created_at TEXT NOT NULL,
  PRIMARY KEY (suite_id, id, version_no)
);

CREATE TABLE suite_shares (
  suite_id TEXT COLLATE "C" NOT NULL,
  user_name TEXT COLLATE "C" NOT NULL,
  permission TEXT NOT NULL,
  PRIMARY KEY (suite_id, user_name)
);

CREATE TABLE check_results (
  suite_id TEXT COLLATE "C" NOT NULL,
  check_id TEXT COLLATE "C" NOT NULL,
  run_id TEXT COLLATE "C" NOT NULL,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  metric DOUBLE PRECISION,
  element_count BIGINT,
  unexpected_count BIGINT,
  reported_by TEXT NOT NULL,
  reported_at TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (suite_id, check_id, run_id)
);

CREATE TABLE tokens (
  id TEXT COLLATE "C" NOT NULL,
  hash TEXT COLLATE "C" NOT NULL,
  user_name TEXT COLLATE "C" NOT NULL,
  role TEXT NOT NULL,
  created_by TEXT NOT NULL,
  created_at TEXT COLLATE "C" NOT NULL,
  expires_at TEXT NOT NULL,
  revoked_at TEXT,
  PRIMARY KEY (id)
);
CREATE UNIQUE INDEX tokens_by_hash ON tokens (hash);

CREATE TABLE pins (
  id TEXT COLLATE "C" NOT NULL,
  contract TEXT COLLATE "C" NOT NULL,
  consumer TEXT COLLATE "C" NOT NULL,
  major INTEGER NOT NULL,
  projections JSON NOT NULL,
  examples JSON NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE contracts (
  id TEXT COLLATE "C" NOT NULL,
  group_id TEXT COLLATE "C" NOT NULL,
  artifact_id TEXT COLLATE "C" NOT NULL,
  artifact_type TEXT NOT NULL,
  name TEXT,
  description TEXT,
  labels JSON DEFAULT '{}' NOT NULL,
  subjects JSON DEFAULT '[]' NOT NULL,
  compatibility TEXT DEFAULT 'BACKWARD' NOT NULL,
  tags JSON DEFAULT '{}' NOT NULL,
  ruleset JSON DEFAULT '{}' NOT NULL,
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
  contract_id TEXT COLLATE "C" NOT NULL,
  position INTEGER NOT NULL,
  version TEXT COLLATE "C" NOT NULL,
  global_id INTEGER NOT NULL,
  fingerprint TEXT NOT NULL,
  compatibility_group TEXT,
  tags JSON DEFAULT '{}' NOT NULL,
  ruleset JSON DEFAULT '{}' NOT NULL,
  path TEXT DEFAULT '' NOT NULL,
  imports JSON DEFAULT '[]' NOT NULL,
  content TEXT NOT NULL,
  files JSON DEFAULT '{}' NOT NULL,
  PRIMARY KEY (contract_id, version)
);

CREATE TABLE schema_ids (
  id INTEGER NOT NULL,
  identity TEXT NOT NULL,
  version TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  created_by TEXT NOT NULL,
  created_at TEXT NOT NULL,
  contract JSON NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE contract_subjects (
  subject TEXT COLLATE "C" NOT NULL,
  contract_id TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (subject)
);
CREATE INDEX contract_subjects_by_contract ON contract_subjects (contract_id);

CREATE TABLE contract_terms (
  contract_id TEXT COLLATE "C" NOT NULL,
  kind TEXT COLLATE "C" NOT NULL,
  term TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (contract_id, kind, term)
);
CREATE INDEX contract_terms_by_term ON contract_terms (kind, term);

CREATE TABLE global_rules (
  id INTEGER NOT NULL,
  ruleset JSON NOT NULL,
  PRIMARY KEY (id)
);
