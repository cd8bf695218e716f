"""The certificates that a client trusts, and the one that it shows."""

import os
from typing import TYPE_CHECKING

from trueup.errors import CannotRun

# Every command that reads a configuration imports this module, and few of them make a call.
if TYPE_CHECKING:
    import ssl


def trusting(
    ca_file: str | None, cert_file: str | None = None, key_file: str | None = None
) -> "ssl.SSLContext":
    """`cert_file` is the client's own certificate. It holds the key too, unless `key_file` does."""
    context = _trusting(ca_file)
    try:
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password="")  # None would ask at the terminal
    except OSError:
        raise CannotRun(f"cannot read a PEM certificate and its unencrypted key from {cert_file}") from None
    return context


def _trusting(ca_file: str | None) -> "ssl.SSLContext":
    import ssl

    import httpx

    if ca_file is None:
        return httpx.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=os.path.expanduser(ca_file))
    except OSError:
        raise CannotRun(f"cannot read PEM certificates from {ca_file}") from None
