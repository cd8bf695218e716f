"""The tables of contracts. A change here needs a migration; a test compares the two."""

from sqlalchemy import Column, Index, Integer, PrimaryKeyConstraint, Table, Text

from trueup.workspace.column_types import JsonText, Key, Serial, metadata, required

contracts = Table(
    "contracts",
    metadata,
    Column("id", Key, primary_key=True),
    required("group_id", Key),
    required("artifact_id", Key),
    required("artifact_type"),
    Column("name", Text),
    Column("description", Text),
    required("labels", JsonText, server_default="{}"),
    required("subjects", JsonText, server_default="[]"),
    required("compatibility", server_default="BACKWARD"),
    required("compatibility_policy", server_default="STRICT"),
    required("tags", JsonText, server_default="{}"),
    required("ruleset", JsonText, server_default="{}"),
    Column("next_compatibility_group", Text),
    *(Column(name, Text) for name in ("status", "stage", "owner_team", "owner_domain", "support_contact")),
    *(
        Column(name, Text)
        for name in ("classification", "deprecation_reason", "stable_date", "deprecated_date", "sunset_date")
    ),
    Index("contracts_by_name", "group_id", "artifact_id", unique=True),
)

contract_versions = Table(
    "contract_versions",
    metadata,
    required("contract_id", Key),
    required("position", Integer),
    required("version", Key),
    required("global_id", Integer),
    required("fingerprint"),
    Column("compatibility_group", Text),
    required("tags", JsonText, server_default="{}"),
    required("ruleset", JsonText, server_default="{}"),
    required("path", server_default=""),
    required("imports", JsonText, server_default="[]"),
    required("content"),
    required("files", JsonText, server_default="{}"),
    PrimaryKeyConstraint("contract_id", "version"),
)

# A row outlives its contract, because a message can.
schema_ids = Table(
    "schema_ids",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("identity"),
    required("version"),
    required("fingerprint"),
    required("created_by"),
    required("created_at"),
    required("contract", JsonText),  # with this one version, as it last stood
)

contract_subjects = Table(
    "contract_subjects",
    metadata,
    Column("subject", Key, primary_key=True),
    required("contract_id", Key),
    Index("contract_subjects_by_contract", "contract_id"),
)

# The number by which Confluent's clients know a version. It outlives the version, and the contract.
# The schemas that a DRAFT's version has had share one; of those, the row with the highest id came last.
version_numbers = Table(
    "version_numbers",
    metadata,
    Column("id", Serial, primary_key=True),
    required("subject", Key),
    required("schema_id", Integer),
    required("number", Integer),  # 0: pruned before the workspace kept numbers
    Index("version_numbers_by_subject", "subject", "schema_id", unique=True),
)

# The files that Protobuf schemas import. Never deleted from.
imported_files = Table(
    "imported_files",
    metadata,
    required("schema_id", Integer),  # of the importer, which keeps the text
    required("path", Key),
    required("name", Key),  # the last part of the path
    required("import_id", Integer),  # a hash of the text, and of the texts that it imports
    required("number", Integer),  # counts the import ids of this name
    PrimaryKeyConstraint("schema_id", "path"),
    Index("imported_files_by_name", "name", "import_id"),
    Index("imported_files_by_id", "import_id"),
)

# What a search can ask for that lies inside JSON columns: tags, labels and the like.
contract_terms = Table(
    "contract_terms",
    metadata,
    required("contract_id", Key),
    required("kind", Key),
    required("term", Key),
    PrimaryKeyConstraint("contract_id", "kind", "term"),
    Index("contract_terms_by_term", "kind", "term"),
    sqlite_with_rowid=False,
)

global_rules = Table(
    "global_rules",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # there is one row at most
    required("ruleset", JsonText),
)

# On PostgreSQL, triggers change its rows with every write to `tokens` or to the tables above, less the terms.
change_stamps = Table("change_stamps", metadata, Column("stamp", Text, primary_key=True))
