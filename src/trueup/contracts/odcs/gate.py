"""A breaking change to a STABLE contract needs a MAJOR bump. Other edits need none."""

import msgspec

from trueup.contracts.model import BUMP_REQUIRED, STABLE, Contract, Finding, major_of
from trueup.contracts.odcs.breaking import breaking_changes


def judge(before: Contract, after: Contract) -> list[Finding]:
    old, new = before.versions[-1], after.versions[-1]
    if before.metadata.status != STABLE:
        return []
    if major_of(old.version) is None:
        # A version that starts with no number has no parts, so any that is new will do.
        bumped, needed = before.version(new.version) is None, "a new `version`"
    else:
        # Above every stored one, or a step down and up again would rewrite a MAJOR that has readers.
        highest = max(major_of(version.version) or 0 for version in before.versions)
        bumped, needed = (major_of(new.version) or 0) > highest, f"a MAJOR bump, to {highest + 1}.0.0"
    if bumped:
        return []
    changes = breaking_changes(msgspec.json.decode(old.content), msgspec.json.decode(new.content))
    because = f"that breaks readers of the STABLE version {old.version}, and needs {needed}"
    return [Finding(BUMP_REQUIRED, f"{change.message}: {because}", change.at) for change in changes]
