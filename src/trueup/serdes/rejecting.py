"""Act on a record's violations: log it, send it to a dead-letter topic, raise."""

import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec

from trueup.contracts.model import Contract
from trueup.contracts.rules.edition import Edition
from trueup.contracts.rules.outcomes import Outcome, Violation
from trueup.contracts.rules.reshaping import with_text_keys
from trueup.serdes.errors import RuleFailed
from trueup.serdes.registry import log

DELIVERY_SECONDS = 10

OnFailure = Literal["ERROR", "DLQ"]

_ENCODER = msgspec.json.Encoder(enc_hook=lambda _: None)  # null for what JSON cannot hold


class Rejections:
    def __init__(self, on_failure: OnFailure, topic: str | None, producer: Any) -> None:
        if on_failure not in ("ERROR", "DLQ"):
            raise ValueError("on_failure must be ERROR or DLQ")
        if producer is None and (topic or on_failure == "DLQ"):
            raise ValueError("a dead-letter topic needs dlq_producer, a confluent_kafka.Producer")
        self._always = on_failure == "DLQ"
        self._topic = topic
        self._producer = producer

    def settle(
        self, outcome: Outcome, contract: Contract, mode: str, ctx: Any, letter: Callable[[], bytes]
    ) -> None:
        """Raises `RuleFailed` unless every violation is one to log only."""
        identity = contract.identity
        for violation in outcome.violations:
            if violation.action == "NONE":
                log.warning("%s: %s", identity, violation.message)
        rejecting = [violation for violation in outcome.violations if violation.action != "NONE"]
        if not rejecting:
            return
        message = f"{identity}: " + "; ".join(violation.message for violation in rejecting)
        routed = next((found for found in rejecting if self._always or found.action == "DLQ"), None)
        if routed is None:
            raise RuleFailed(message, outcome.violations)
        topic = self._topic or outcome.dlq_topics.get(routed)
        if not topic or self._producer is None:
            trouble: str | None = (
                "there is no dlq_topic" if self._producer is not None else "there is no dlq_producer"
            )
        else:
            trouble = self._send(topic, letter, _headers(contract, routed, mode, ctx))
        note = f"not dead-lettered: {trouble}" if trouble else f"sent to {topic}"
        raise RuleFailed(f"{message} ({note})", outcome.violations, dead_lettered=not trouble)

    def _send(self, topic: str, letter: Callable[[], bytes], headers: list[tuple[str, Any]]) -> str | None:
        """Send the letter. Returns None once the broker has it, and otherwise the reason why not.

        This waits, because a consumer that is told the record is safe will commit its offset.
        """
        reports: list[Any] = []
        try:
            self._producer.produce(
                topic, value=letter(), headers=headers, on_delivery=lambda error, _: reports.append(error)
            )
        except Exception as error:
            return f"it could not be queued ({type(error).__name__})"
        deadline = time.monotonic() + DELIVERY_SECONDS
        while not reports and time.monotonic() < deadline:
            self._producer.flush(0.05)
        if not reports:
            return f"the broker did not answer in {DELIVERY_SECONDS} s"
        return str(reports[0]) if reports[0] else None


def as_letter(record: Any, edition: Edition) -> bytes:
    """JSON, since a rejected record need not fit its schema."""
    return _ENCODER.encode(with_text_keys(edition.without_secrets(record)))


def _headers(contract: Contract, violation: Violation, mode: str, ctx: Any) -> list[tuple[str, Any]]:
    given = getattr(ctx, "headers", None) or []
    return [
        *(given.items() if isinstance(given, Mapping) else given),
        ("__rule.name", violation.rule_name),
        ("__rule.mode", mode),
        ("__rule.subject", f"{contract.group_id}:{contract.artifact_id}"),
        ("__rule.topic", getattr(ctx, "topic", None) or ""),
        ("__rule.exception", violation.message),
    ]
