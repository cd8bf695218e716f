"""The labels under which registries keep a contract's metadata, by field."""

RESERVED_PREFIX = "contract."  # no label of a user's may start with it
LABELS = {
    "status": "contract.status",
    "stage": "contract.stage",
    "ownerTeam": "contract.owner.team",
    "ownerDomain": "contract.owner.domain",
    "supportContact": "contract.support.contact",
    "classification": "contract.classification",
    "stableDate": "contract.lifecycle.stable-date",
    "deprecatedDate": "contract.lifecycle.deprecated-date",
    "sunsetDate": "contract.lifecycle.sunset-date",
    "deprecationReason": "contract.lifecycle.deprecation-reason",
    "compatibilityGroup": "contract.compatibility.group",
}
FIELDS = {label: field for field, label in LABELS.items()}
DATES = ("stableDate", "deprecatedDate")  # the fields that a status step stamps
