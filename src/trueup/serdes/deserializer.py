"""Framed bytes to records, through the contract's READ rules and, if asked, its migrations."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from trueup.contracts.guids import guid_of
from trueup.contracts.model import DEFAULT_GROUP, group_named
from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.migration import Migration
from trueup.contracts.rules.outcomes import Outcome, run_steps
from trueup.contracts.rules.published import no_such_version
from trueup.contracts.rules.steps import Step
from trueup.serdes import framing
from trueup.serdes.errors import SerdeError
from trueup.serdes.registry import Copy, Registry
from trueup.serdes.rejecting import OnFailure, Rejections, as_letter


class _Reader(NamedTuple):
    copy: Copy
    edition: Edition
    header: bytes
    before: list[Step]
    migration: Migration | None
    after: list[Step]


class Deserializer:
    """Call it as `deserializer(data, ctx)`, or give it to confluent-kafka as a deserializer."""

    def __init__(
        self,
        url: str,
        token: str,
        group_id: str | None = None,
        artifact_id: str | None = None,
        *,
        version: str | None = None,
        rules_enabled: bool = True,
        on_failure: OnFailure = "ERROR",
        dlq_topic: str | None = None,
        dlq_producer: Any = None,
        fail_fast: bool = True,
        cache_ttl: float = 300,
        keys_dir: str | Path | None = None,
    ) -> None:
        if artifact_id is None and (version or group_id):
            raise ValueError("group_id and version need artifact_id")
        self._rejections = Rejections(on_failure, dlq_topic, dlq_producer)
        self._registry = Registry(url, token, cache_ttl, Keyring(keys_dir))
        self._identity = artifact_id and f"{group_named(group_id or DEFAULT_GROUP)}/{artifact_id}"
        self._version = version
        self._rules_enabled = rules_enabled
        self._fail_fast = fail_fast
        self._readers: dict[bytes, _Reader] = {}

    def __call__(self, data: bytes | None, ctx: Any = None) -> Any:
        if data is None:  # a tombstone
            return None
        framed = data if ctx is None else framing.with_id_in_front(data, ctx)
        start = bytes(framed[: framing.ID_END])  # a GUID starts with the schema id too
        reader = self._readers.get(start)
        try:
            if not (
                reader and time.monotonic() < reader.copy.fresh_until and framed.startswith(reader.header)
            ):
                reader = self._readers[start] = self._prepare(framed)
            copy, edition, header, before, migration, after = reader
            written = edition.codec.decode(framed[len(header) :])
        except Misfit as misfit:
            schema_id = framing.id_in(framed)[0]
            raise SerdeError(f"the message does not fit the schema with id {schema_id}: {misfit}") from None

        outcome, mode = run_steps(before, Outcome(written), self._fail_fast), "READ"
        if migration and outcome.passed:
            if migration.run(outcome, self._fail_fast).passed:
                outcome.record = outcome.as_read
                run_steps(after, outcome, self._fail_fast)
            else:
                mode = migration.mode
        if outcome.violations:
            # Nothing proves that the message's own bytes hold ciphertext where they should.
            hidden, contract = edition.secret_tags, copy.published.contract
            self._rejections.settle(
                outcome, contract, mode, ctx, lambda: as_letter(written, edition) if hidden else data
            )
        return outcome.record

    def _prepare(self, data: bytes) -> _Reader:
        schema_id, guid, end = framing.id_in(data)
        copy = self._registry.with_id(schema_id)
        contract, written = copy.published.contract, copy.published.with_id(schema_id)
        assert written is not None
        if guid not in (None, guid_of(contract, written)):
            raise SerdeError(f"no schema has the GUID {guid}")
        if self._identity not in (None, contract.identity):
            raise SerdeError(f"the message is a {contract.identity}, not a {self._identity}")
        message = None
        if contract.artifact_type == "PROTOBUF":
            message, end = framing.message_in(data, end, copy.rulebook.schema(written).native.file)
        edition = copy.rulebook.edition(written, message)
        current = copy
        if self._version and copy.published.retired:
            current = self._registry.named(contract.group_id, contract.artifact_id)
            contract = current.published.contract
        target = contract.version_meant(self._version) if self._version else written
        if target is None:
            raise SerdeError(no_such_version(contract, self._version))
        if target.version == written.version:
            return _Reader(
                copy, edition, data[:end], edition.on_read if self._rules_enabled else [], None, []
            )

        if contract.version(written.version) is None:
            raise SerdeError(
                f"{contract.identity} {written.version} was pruned, so no migration leads from it"
            )

        # Migration rules need the plain record, so what was done on writing is undone first. Rules that the
        # target version shares wait for the record in its shape.
        migration = current.rulebook.migration(edition, target)
        after = [step for step in migration.target.on_read if self._rules_enabled and not _undoes(step)]
        waiting = [step.rule for step in after]
        before = [
            step
            for step in edition.on_read
            if _undoes(step) or (self._rules_enabled and step.rule not in waiting)
        ]
        return _Reader(copy, edition, data[:end], before, migration, after)


def _undoes(step: Step) -> bool:
    return step.rule.type == "ENCRYPT" or (step.rule.kind, step.rule.mode) == ("TRANSFORM", "WRITEREAD")
