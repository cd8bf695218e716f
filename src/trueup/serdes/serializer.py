"""Records to framed bytes, through the contract's WRITE rules."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.outcomes import Outcome, run_steps
from trueup.contracts.rules.published import no_such_version
from trueup.contracts.rules.steps import Step
from trueup.serdes import framing
from trueup.serdes.errors import SerdeError
from trueup.serdes.registry import Copy, Registry
from trueup.serdes.rejecting import OnFailure, Rejections, as_letter


class _Writer(NamedTuple):
    copy: Copy
    edition: Edition
    steps: list[Step]
    header: bytes


class Serializer:
    """Call it as `serializer(record, ctx)`, or give it to confluent-kafka as a serializer."""

    def __init__(
        self,
        url: str,
        token: str,
        group_id: str,
        artifact_id: str,
        *,
        version: str | None = None,
        message: str | None = None,
        rules_enabled: bool = True,
        on_failure: OnFailure = "ERROR",
        dlq_topic: str | None = None,
        dlq_producer: Any = None,
        fail_fast: bool = True,
        cache_ttl: float = 300,
        keys_dir: str | Path | None = None,
    ) -> None:
        self._rejections = Rejections(on_failure, dlq_topic, dlq_producer)
        self._registry = Registry(url, token, cache_ttl, Keyring(keys_dir))
        self._names = group_id, artifact_id
        self._version = version
        self._message = message
        self._rules_enabled = rules_enabled
        self._fail_fast = fail_fast
        self._writer: _Writer | None = None

    def __call__(self, record: Any, ctx: Any = None) -> bytes | None:
        if record is None:  # a tombstone
            return None
        writer = self._writer
        if writer is None or time.monotonic() >= writer.copy.fresh_until:
            writer = self._writer = self._prepare()
        copy, edition, steps, header = writer
        try:
            whole = edition.codec.whole(record)
            outcome = run_steps(steps, Outcome(whole), self._fail_fast)
            if outcome.violations:
                self._rejections.settle(
                    outcome, copy.published.contract, "WRITE", ctx, lambda: as_letter(whole, edition)
                )
            return header + edition.encode(outcome)
        except Misfit as misfit:
            name = f"{copy.published.contract.identity} {edition.version.version}"
            raise SerdeError(f"the record does not fit {name}: {misfit}") from None

    def _prepare(self) -> _Writer:
        copy = self._registry.named(*self._names)
        contract = copy.published.contract
        version = contract.version_meant(self._version)
        if version is None:
            raise SerdeError(no_such_version(contract, self._version))
        try:
            edition = copy.rulebook.edition(version, self._message)
        except Misfit as misfit:
            raise SerdeError(f"{contract.identity}: {misfit}") from None
        if self._message not in (None, edition.codec.message):
            raise SerdeError(f"{contract.identity} has no Protobuf message {self._message}")
        # Switching rules off never lets a tagged value out in clear.
        steps = [step for step in edition.on_write if self._rules_enabled or step.protects]
        descriptor = getattr(edition.codec, "descriptor", None)
        return _Writer(copy, edition, steps, framing.header(version.global_id, descriptor))
