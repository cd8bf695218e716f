"""`trueup login` and `trueup logout`."""

import time
from typing import TYPE_CHECKING

import click

from trueup.cli.options import option
from trueup.cli.output import echo, note
from trueup.errors import CannotRun
from trueup.services.errors import ServiceError

if TYPE_CHECKING:
    from trueup.identities.logins import DeviceCode, Login

_SECONDS_SLOWER = 5  # as RFC 8628 asks

_url_option = option("--url", metavar="URL", required=True, help="The trueup server.")


@click.command()
@_url_option
def login(url: str) -> None:
    """Sign in to a server through its identity provider."""
    from trueup.cli import remote, saved_logins
    from trueup.identities.logins import DeviceCode
    from trueup.outbound import is_private_channel

    if not is_private_channel(server := remote.server_address(url)):
        raise CannotRun("--url must be https, or on loopback: anybody on the way could take your sign-in")
    code: DeviceCode = remote.ask_for_login(server, "code", DeviceCode)
    echo(f"Open {code.verification_uri_complete or code.verification_uri}", err=True)
    echo(f"and confirm the code {code.user_code}", err=True)
    granted = _wait_for_the_person(server, code)
    with saved_logins.locked(server):
        saved_logins.save(server, granted)
    echo(f"Signed in to {server} as {granted.name} ({granted.role}).")
    if variable := remote.variable_with_a_token():
        note(f"{variable} is set, and commands use it instead")


@click.command()
@_url_option
def logout(url: str) -> None:
    """Forget a sign-in, and have the provider revoke it."""
    from trueup.cli import remote, saved_logins

    with saved_logins.locked(server := remote.server_address(url)):
        try:
            saved = saved_logins.load(server)
        finally:
            saved_logins.forget(server)
    try:
        if saved and saved.refresh_token:
            remote.ask_for_login(server, "revoke", None, refresh_token=saved.refresh_token)
    except (CannotRun, ServiceError) as error:
        note(f"the sign-in is forgotten here, but not revoked: {error}")
    echo(f"Signed out of {server}." if saved else f"You were not signed in to {server}.")


def _wait_for_the_person(server: str, code: "DeviceCode") -> "Login":
    from trueup.cli.remote import ask_for_login
    from trueup.identities.logins import Login, NotYet

    deadline, pause = time.monotonic() + code.expires_in, max(code.interval, 1)
    while time.monotonic() + pause < deadline:
        time.sleep(pause)
        answer = ask_for_login(server, "token", Login | NotYet, device_code=code.device_code)
        if isinstance(answer, Login):
            return answer
        pause += _SECONDS_SLOWER if answer.slow_down else 0
    raise CannotRun("the code has expired; run `trueup login` again")
