"""Short ways to ask a source for everything."""

import pytest

from trueup.errors import CannotRun


def contents(snapshot):
    return dict(snapshot.read(snapshot.paths(), 1_000_000))


def files(source, revision=None):
    with source.snapshot(revision) as snapshot:
        return contents(snapshot)


def head(source, revision=None):
    with source.snapshot(revision) as snapshot:
        return snapshot.commit.id


def failure(source, revision=None):
    with pytest.raises(CannotRun) as raised:
        files(source, revision)
    assert "\n" not in str(raised.value)
    return str(raised.value)
