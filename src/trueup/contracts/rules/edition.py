"""One version of a contract with its codec and its compiled rules: all that writing or reading it takes."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

from trueup.contracts.model import Version
from trueup.contracts.rules.codecs import Codec
from trueup.contracts.rules.exposure import Gap
from trueup.contracts.rules.fields import REDACTED, redacted
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.model import Rule
from trueup.contracts.rules.outcomes import Outcome, run_steps
from trueup.contracts.rules.places import Place
from trueup.contracts.rules.protection import depends_on_tags, hidden_tags
from trueup.contracts.rules.reshaping import typed
from trueup.contracts.rules.steps import Step, compile_step


class Edition:
    """One version of a contract, ready for records."""

    def __init__(
        self,
        version: Version,
        codec: Codec,
        rules: Sequence[Rule],
        keys: Keyring,
        exact: Place,
        gaps: Callable[[], list[Gap]],
    ) -> None:
        """`exact` is the codec's root with only the tags whose fields every stored message has encrypted."""
        self.version = version
        self.codec = codec
        self._rules = rules
        self._keys = keys
        self._exact = exact
        self._gaps = cache(gaps)
        self._retypes = any(rule.kind == "TRANSFORM" and rule.type != "ENCRYPT" for rule in rules)
        encrypting = (rule for rule in rules if rule.type == "ENCRYPT" and not rule.disabled)
        self.secret_tags = frozenset(tag for rule in encrypting for tag in rule.tags)

    @cached_property
    def on_write(self) -> list[Step]:
        """First, for each rule that only later versions have, a check that it would hide nothing here."""
        checks = [_as_check(gap) for gap in self._gaps() if not gap.is_own]
        return checks + self._compiled([rule for rule in self._rules if rule.runs_on("WRITE")], "WRITE")

    @cached_property
    def on_read(self) -> list[Step]:
        """Last rule first, so that transforms unwind."""
        return self._compiled([rule for rule in reversed(self._rules) if rule.runs_on("READ")], "READ")

    @cached_property
    def _decrypting(self) -> list[Step]:
        """What undoes the encryption in `on_write`, whether or not readers are meant to."""
        rules = [step.rule for step in reversed(self.on_write) if step.rule.type == "ENCRYPT"]
        return self._compiled(rules, "READ")

    def run(self, mode: str, record: Any, fail_fast: bool = True) -> Outcome:
        return run_steps(self.on_write if mode == "WRITE" else self.on_read, Outcome(record), fail_fast)

    def encode(self, outcome: Outcome) -> bytes:
        """The payload for a record that has passed `on_write`. Raises `Misfit`."""
        record = (
            typed(outcome.record, self.codec.root)
            if outcome.transformed and self._retypes
            else outcome.record
        )
        return self.codec.encode(record, self._decrypted if self.secret_tags else None)

    def without_secrets(self, record: Any) -> Any:
        """The record without any value that a rule would have hidden."""
        root = self.codec.root
        if any(each.paths for gap in self._gaps() for each in gap.exposures):
            return REDACTED  # this version's tags do not say where the values are
        tags = frozenset().union(*(hidden_tags(rule, root) for rule in self._rules))
        hides = tags or self._gaps() or any(map(depends_on_tags, self._rules))
        return redacted(record, root, tags) if hides else record

    def _decrypted(self, record: Any) -> Any:
        return run_steps(self._decrypting, Outcome(record), fail_fast=True).record

    def _compiled(self, rules: list[Rule], mode: str) -> list[Step]:
        return [self._step(rule, mode) for rule in rules]

    def _step(self, rule: Rule, mode: str) -> Step:
        step = compile_step(rule, mode, self.codec.root, self.codec.root, self._keys, self._exact)
        undoes = mode == "READ" and (rule.mode == "WRITEREAD" or rule.type == "ENCRYPT")
        if undoes or rule.kind != "TRANSFORM":
            return step
        gap = next((gap for gap in self._gaps() if gap.rule == rule and gap.is_own), None)
        if gap is None:
            return step
        if not depends_on_tags(rule):
            return step._replace(protects=True)
        return Step(rule, lambda record: step.apply(gap.check(record)), protects=True)


def _as_check(gap: Gap) -> Step:
    rule = Rule(name=gap.rule.name, kind="CONDITION", type="", mode="WRITE", params=gap.rule.params)
    return Step(rule, gap.check, protects=True)
