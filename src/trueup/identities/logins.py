"""What the daemon and `trueup login` say to each other."""

from msgspec import Struct

DEVICE_PATH = "/sign-in/device"


class DeviceCode(Struct):
    device_code: str
    user_code: str
    verification_uri: str
    expires_in: float
    verification_uri_complete: str | None = None
    interval: float = 5


class NotYet(Struct, tag=True):
    slow_down: bool


class Login(Struct, tag=True):
    name: str
    role: str
    token: str
    seconds_left: float  # not a time, because the terminal's clock may be wrong
    refresh_token: str | None
