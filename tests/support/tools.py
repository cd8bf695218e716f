"""Outside programs that a test needs."""

import os
import shutil

import pytest


def missing(what):
    """Skip on a developer's machine; in CI, which installs everything, fail."""
    if os.environ.get("CI"):
        pytest.fail(f"CI should have installed {what}")
    pytest.skip(f"needs {what}")


def program(name, package):
    """The path of a program, looking in the sbin folders too."""
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin") or missing(f"{name} ({package})")
