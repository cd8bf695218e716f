"""What git states about a suite beyond its rows, kept with its placement so that git can take it back.

It is one word for each setting, and one for each check that git switches off.
"""

from trueup.suites.model import WantedSuite

_OFF = "off:"


def stated_by(wanted: WantedSuite) -> str:
    switches = (_switch_of(entry.check.name) for entry in wanted.checks if not entry.check.enabled)
    return " ".join((*wanted.stated(), *switches))


def settings_in(stated: str) -> list[str]:
    return [word for word in stated.split() if not word.startswith(_OFF)]


def switches_off(words: frozenset[str], check_name: str) -> bool:
    return _switch_of(check_name) in words


def _switch_of(check_name: str) -> str:
    return _OFF + check_name.encode().hex()  # a name may have spaces
