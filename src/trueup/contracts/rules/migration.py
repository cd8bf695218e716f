"""Carry a record from one version to another. Each step between two neighbouring versions is a *hop*."""

from collections.abc import Sequence
from itertools import pairwise

from trueup.contracts.model import Contract, Version
from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.model import Rule
from trueup.contracts.rules.outcomes import Outcome, Violation, run_steps
from trueup.contracts.rules.reshaping import carried, typed
from trueup.contracts.rules.steps import Step, compile_step

TARGET_SCHEMA = "target-schema"  # stands where a rule's name would, when a migrated record does not fit


class Migration:
    """The way from one version to another."""

    def __init__(
        self, contract: Contract, path: list[Edition], mode: str, shared: Sequence[Rule], keys: Keyring
    ) -> None:
        self.mode = mode
        self.source, self.target = path[0], path[-1]
        self._hops = []
        for start, end in pairwise(path):
            older, newer = (start, end) if mode == "UPGRADE" else (end, start)
            rules = hop_rules(contract, older.version, newer.version, mode)
            steps = [compile_step(rule, mode, start.codec.root, end.codec.root, keys) for rule in rules]
            self._hops.append((start.codec.root, end.codec.root, steps))
        self._last_with_rules = max((at for at, hop in enumerate(self._hops) if hop[2]), default=-1)
        # A version's own rule replaces a shared one of the same name.
        crossed = path[1:] if mode == "UPGRADE" else path[:-1]
        own = {rule.name for edition in crossed for rule in edition.version.ruleset.migration_rules}
        root = self.target.codec.root
        self._after_hops = [
            compile_step(rule, mode, root, root, keys)
            for rule in shared
            if rule.runs_on(mode) and rule.name not in own
        ]

    def run(self, outcome: Outcome, fail_fast: bool = True) -> Outcome:
        """Migrate `outcome.record`. On failure, it is left as it was before the hop that failed."""
        if not self._hops:
            return outcome
        for index, (start, end, steps) in enumerate(self._hops):
            if not steps:
                # A later hop's rules were written for whole records of the version before them.
                outcome.record = carried(outcome.record, start, end, fill=index < self._last_with_rules)
            elif not _hop(steps, outcome, fail_fast):
                return outcome
        if _hop(self._after_hops, outcome, fail_fast):
            self._check(outcome)
        return outcome

    def _check(self, outcome: Outcome) -> None:
        codec = self.target.codec
        try:
            outcome.as_read = codec.as_read(typed(outcome.record, codec.root))
        except Misfit as misfit:
            message = f"The migrated record does not fit version {self.target.version.version}: {misfit}"
            outcome.report(Violation(TARGET_SCHEMA, message, "ERROR"))


def _hop(steps: list[Step], outcome: Outcome, fail_fast: bool) -> bool:
    before = outcome.record
    if not run_steps(steps, outcome, fail_fast).passed:
        outcome.record = before
    return outcome.passed


def hop_rules(contract: Contract, older: Version, newer: Version, mode: str) -> list[Rule]:
    """The rules between two neighbours, in the order in which they run.

    Both ways belong with the newer version, since the older was written before it existed. The first
    version has no way down, so DOWNGRADE rules on it can only be the way to it.
    """
    rules = [rule for rule in newer.ruleset.migration_rules if rule.runs_on(mode)]
    if mode == "UPGRADE":
        return rules
    # UPGRADE rules show that it is first only because earlier versions were pruned.
    if not rules and older.version == contract.versions[0].version and not older.ruleset.upgrades:
        return [rule for rule in older.ruleset.migration_rules if rule.runs_on(mode)]
    return rules[::-1]
