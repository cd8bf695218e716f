"""`trueup pin`: a consumer's gates in CI."""

from pathlib import Path

import click
from msgspec import structs

from trueup.cli.codegen import document_at
from trueup.cli.options import DURATION, FILE, Call, json_option, option, options, with_workspace
from trueup.cli.output import DRIFT, count, echo, print_json, print_problems
from trueup.contracts.platform import pins
from trueup.contracts.platform.model import Platform
from trueup.errors import CannotRun

_pin_options = options(
    click.argument("pin_file", metavar="PIN", type=FILE),
    option("--against", type=FILE, help="A PlatformContract to use in place of the workspace's."),
    json_option,
    with_workspace,
)


@click.group()
def pin() -> None:
    """Check a ConsumerPin against its contract or a provider."""


@pin.command()
@_pin_options
def check(call: Call, pin_file: Path, against: Path | None, as_json: bool) -> int:
    """Check PIN against the published contract.

    Exits 2 if the MAJOR differs, or a projection that it uses is gone.
    """
    document = document_at(pin_file, "ConsumerPin")
    pinned = pins.read_pin(document)
    return _report(pins.check(pinned, document, _published(call, pinned, against)), as_json)


@pin.command()
@option("--provider", metavar="URL", required=True, help="What /projections/NAME is added to.")
@option("--provider-token", help="Sent to the provider as a bearer token.")
@option("--timeout", of="pin verify", type=DURATION, default="30s", help="For each call.")
@_pin_options
def verify(
    call: Call,
    pin_file: Path,
    against: Path | None,
    as_json: bool,
    provider: str,
    provider_token: str | None,
    timeout: float,
) -> int:
    """Call a provider with PIN's examples.

    Exits 2 if a reply breaks the contract.
    """
    from trueup.services import providers

    document = document_at(pin_file, "ConsumerPin")
    pinned = pins.read_pin(document)
    with providers.connect(provider, provider_token, timeout) as client:
        published = _published(call, pinned, against)
        verdict = pins.check(pinned, document, published)
        # What a provider answers to a call that the contract does not allow says nothing about it.
        verdict.problems, verdict.warnings = verdict.problems + verdict.warnings, []
        if published and not verdict.problems:
            providers.verify(pinned, document, published, verdict, client)
    return _report(verdict, as_json)


def _published(call: Call, pinned: pins.Pin, against: Path | None) -> Platform | None:
    name = pinned.contract.partition("/")[2]
    if against is None:
        from trueup.services.pins import published

        return call(published, name=name)
    from trueup.contracts.platform.document import read_platform

    platform = read_platform(document_at(against, "PlatformContract"))
    if platform.name != name:
        raise CannotRun(f"the pin is for `{name}`, and {against} is the contract `{platform.name}`")
    return platform


def _report(verdict: pins.Verdict, as_json: bool) -> int:
    if as_json:
        print_json({"ok": not verdict.problems, **structs.asdict(verdict)})
    else:
        print_problems(verdict.problems)
        print_problems(verdict.warnings, "warning")
        if not verdict.problems:
            called = f" The provider kept to it in {count(verdict.calls, 'call')}." if verdict.calls else ""
            echo(f"{verdict.consumer} can use {verdict.contract} {verdict.published}.{called}", fg="green")
    return DRIFT if verdict.problems else 0
