"""The registry of kinds. A new kind is a module here and an entry below; the pass does not change.

Each module is imported when its kind is first met, which keeps `validate` of one suite from loading protoc
and the rule engines. The loaders are spelled out so that mypy holds each module to its protocol.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from trueup.planning.model import DocumentKind, ResourceKind
from trueup.planning.projects import ProjectKind


@dataclass(frozen=True)
class KindSpec:
    """A kind of resource that a source can own."""

    group: Literal["suites", "contracts"]  # its word in `--kinds`
    scope: Literal["connections", "groups"]  # the list in a source's scope that limits it
    rules: Callable[[], ResourceKind]


@dataclass(frozen=True)
class DocumentSpec:
    name: str  # as `trueup schema` takes it
    reader: Callable[[], DocumentKind]


@dataclass(frozen=True)
class ProjectSpec:
    marker: str  # the name of the file at a project's top
    suffixes: tuple[str, ...]  # of its documents
    foreign_folders: frozenset[str]  # in which the tool puts its output, and other people's projects
    example: str  # of the rest of an entry, for the hint that offers one
    reader: Callable[[], ProjectKind]


@cache
def _suite_rules() -> ResourceKind:
    from trueup.planning.kinds import suite_plan

    return suite_plan


@cache
def _contract_rules() -> ResourceKind:
    from trueup.planning.kinds import contract_plan

    return contract_plan


@cache
def _pin_rules() -> ResourceKind:
    from trueup.planning.kinds import pin

    return pin


@cache
def _suite() -> DocumentKind:
    from trueup.planning.kinds import suite

    return suite


@cache
def _templated() -> DocumentKind:
    from trueup.planning.kinds import templated

    return templated


@cache
def _template() -> DocumentKind:
    from trueup.planning.kinds import template

    return template


@cache
def _contract() -> DocumentKind:
    from trueup.planning.kinds import contract

    return contract


@cache
def _platform() -> DocumentKind:
    from trueup.planning.kinds import platform

    return platform


@cache
def _pin() -> DocumentKind:
    from trueup.planning.kinds import pin

    return pin


@cache
def _odcs() -> DocumentKind:
    from trueup.planning.kinds import odcs

    return odcs


@cache
def _dbt() -> ProjectKind:
    from trueup.planning.kinds import dbt

    return dbt


# Connections are planned and written like these, but no source owns one: see `connection`.
KINDS = {
    "suite": KindSpec("suites", "connections", _suite_rules),
    "contract": KindSpec("contracts", "groups", _contract_rules),
    "pin": KindSpec("contracts", "groups", _pin_rules),
}
# By the document's top-level `kind`.
DOCUMENTS: dict[str | None, DocumentSpec] = {
    None: DocumentSpec("suite", _suite),
    "Suite": DocumentSpec("templated-suite", _templated),
    "CheckTemplate": DocumentSpec("template", _template),
    "Contract": DocumentSpec("contract", _contract),
    "PlatformContract": DocumentSpec("platform", _platform),
    "ConsumerPin": DocumentSpec("pin", _pin),
    "DataContract": DocumentSpec("odcs", _odcs),
}
# By their key in the manifest.
PROJECTS = {
    "dbt": ProjectSpec(
        "dbt_project.yml",
        (".yml", ".yaml"),
        frozenset({"dbt_packages", "dbt_modules", "dbt_internal_packages", "target"}),
        "connection: CONNECTION, schema: SCHEMA",
        _dbt,
    ),
}
