"""Render a `kind: Suite`: a plain suite for each entry of `for_each`, with templates and its env laid on."""

import hashlib
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import json

from trueup.documents.problems import Location, Refused, did_you_mean
from trueup.documents.reading import Document
from trueup.planning.manifest import Manifest
from trueup.planning.rendering.rendered import Rendered, met_by
from trueup.planning.rendering.templates import Template
from trueup.planning.stated import SETTINGS
from trueup.planning.variables import (
    MAX_CHARACTERS,
    Budget,
    Misfit,
    Origin,
    Scope,
    Variable,
    define,
    fill,
    fill_sites,
)
from trueup.suites.model import ENTRY_SLOT

MAX_SUITES = 5_000
MAX_CHECKS = 200_000

_OWN_FIELDS = ("version", "name", "description")
_MERGED = ("config", "target")  # an env lays these on key by key


class _Check(NamedTuple):
    data: dict[str, Any]
    origins: list[Origin]


class _Rendering(NamedTuple):
    """What the parts of one rendered suite have in common."""

    scope: ChainMap[str, Variable]  # the entry's variables, over the manifest's
    budget: Budget
    name: Any
    env: str

    @contextmanager
    def reading(self, document: Document, *at: str | int) -> Iterator[None]:
        try:
            yield
        except Misfit as misfit:
            raise self.refusal(document, (*at, *misfit.at), misfit.code, misfit.message) from None

    def refusal(self, document: Document, at: Location, code: str, message: str) -> Refused:
        return Refused(document.problem(at, code, met_by(message, self.name, self.env)))


def render(root: Template, manifest: Manifest, env: str) -> Iterator[Rendered]:
    """Raises `Refused`, before anything is expanded if the file is too large."""
    document, data = root.document, root.document.data
    for named in data.get("envs", {}).keys() - manifest.envs:
        message = f"unknown env `{named[:80]}`; the manifest has {', '.join(manifest.envs)}"
        raise Refused(document.problem(("envs", named), "env_unknown", message))
    entries = data.get("for_each", [{}])
    outer = ChainMap(manifest.scope_in(env))
    budget = Budget(_checked_size(root, len(entries), env))
    for index, entry in enumerate(entries):
        with _Rendering(outer, budget, data["name"], env).reading(document, "for_each", index):
            scope = outer.new_child(define(entry, outer, budget, document, ("for_each", index)))
        slot = (
            ENTRY_SLOT + hashlib.sha256(json.encode(entry, order="sorted")).hexdigest()[:16] if entry else ""
        )
        yield _suite(root, _Rendering(scope, budget, data["name"], env), slot, manifest)


def _checked_size(root: Template, suites: int, env: str) -> int:
    """The characters that it renders to, before variables are filled in. Refuses a file past a limit."""
    data = root.document.data
    own = [data.get(key) for key in (*_OWN_FIELDS, *SETTINGS)]
    characters = suites * (root.characters + len(json.encode((own, data.get("envs", {}).get(env)))))
    for count, limit, what in (
        (suites, MAX_SUITES, "suites"),
        (suites * root.checks, MAX_CHECKS, "checks"),
        (suites * (root.expansions - 1), MAX_CHECKS, "uses of templates"),
        (characters, MAX_CHARACTERS, "characters"),
    ):
        if count > limit:
            message = f"this would render to {count:,} {what}, and a file may have {limit:,}; split it"
            at = ("for_each",) if "for_each" in data else ("use",)
            raise Refused(root.document.problem(at, "limit_exceeded", message))
    return characters


def _suite(root: Template, rendering: _Rendering, slot: str, manifest: Manifest) -> Rendered:
    document, env = root.document, rendering.env
    with rendering.reading(document, "name"):
        rendering = rendering._replace(name=fill(document.data["name"], rendering.scope, rendering.budget))
    with rendering.reading(document):
        written = {key: document.data[key] for key in (*_OWN_FIELDS, *SETTINGS) if key in document.data}
        fields = fill(written, rendering.scope, rendering.budget)
    checks = _checks(root, rendering.scope, rendering)
    origins = [Origin(document, (), rendering.scope)]

    if overlay := document.data.get("envs", {}).get(env):
        origins.append(Origin(document, ("envs", env), rendering.scope))
        with rendering.reading(document, "envs", env):
            over = fill(
                {key: overlay[key] for key in overlay if key != "checks"}, rendering.scope, rendering.budget
            )
        if over.get("target") is not None and "target" not in fields:
            fields["target"] = manifest.binding_for(document.path).target
        fields |= {key: _laid_over(key, fields.get(key), value) for key, value in over.items()}
        checks = _overridden(checks, overlay.get("checks", {}), origins[1], rendering)
    return Rendered(
        document.path,
        {key: fields[key] for key in _OWN_FIELDS if key in fields}
        | {"checks": [check.data for check in checks]},
        env=env,
        slot=slot,
        settings={key: fields[key] for key in SETTINGS if key in fields},
        origins=origins,
        check_origins=[check.origins for check in checks],
    )


def _checks(template: Template, scope: Scope, rendering: _Rendering) -> list[_Check]:
    """The checks of the templates that it uses, then its own, which replace any of the same name."""
    document = template.document
    checks: list[_Check] = []
    for index, used in enumerate(template.uses):
        checks += _checks(
            used, _scope_inside(used.document, Origin(document, ("use", index), scope), rendering), rendering
        )
    with rendering.reading(document, "checks"):
        own = fill_sites(document.data.get("checks") or [], template.sites, scope, rendering.budget)
    places = _places(checks) if own else {}
    for index, data in enumerate(own):
        check = _Check(data, [Origin(document, ("checks", index), scope)])
        if not places or (place := places.pop(_name_of(data), None)) is None:
            checks.append(check)
        else:
            checks[place] = check
    return checks


def _scope_inside(template: Document, use: Origin, rendering: _Rendering) -> Scope:
    """The variables inside a template: those of `with` win, and its defaults come last.

    What a template was given is not passed on to those that it uses.
    """
    user, index = use.document, use.at[1]
    with rendering.reading(user, *use.at, "with"):
        given = define(
            user.data["use"][index].get("with", {}), use.scope, rendering.budget, user, (*use.at, "with")
        )
    scope = rendering.scope.new_child(given) if given else rendering.scope
    defaults = {name: value for name, value in template.data.get("params", {}).items() if name not in scope}
    for name in (name for name, default in defaults.items() if default is None):
        message = f"{template.path} needs the parameter `{name}`; give it under `with`"
        raise rendering.refusal(user, use.at, "parameter_missing", message)
    with rendering.reading(template, "params"):
        left = define(defaults, scope, rendering.budget, template, ("params",))
    return ChainMap(*scope.maps, left) if left else scope


def _overridden(
    checks: list[_Check], overrides: Mapping[str, Any], overlay: Origin, rendering: _Rendering
) -> list[_Check]:
    places, document = _places(checks), overlay.document
    for written, override in overrides.items():
        at = (*overlay.at, "checks", written)
        with rendering.reading(document, *at):
            name, fields = (
                fill(each, rendering.scope, rendering.budget) for each in (written, override or {})
            )
        if (place := places.get(str(name))) is None:
            hint = did_you_mean(str(name), filter(None, places))
            raise rendering.refusal(document, at, "override_unmatched", f"no check is called `{name}`{hint}")
        data, origins = checks[place]
        data = data | {key: _laid_over(key, data.get(key), value) for key, value in fields.items()}
        data = {key: value for key, value in data.items() if value is not None or key not in fields}
        checks[place] = _Check(data, [*origins, Origin(document, at, rendering.scope)])
    return checks


def _laid_over(key: str, under: Any, over: Any) -> Any:
    if key not in _MERGED or not isinstance(over, dict):
        return over
    merged = (under if isinstance(under, dict) else {}) | over
    return {name: value for name, value in merged.items() if value is not None or name not in over}


def _places(checks: list[_Check]) -> dict[str | None, int]:
    return {name: place for place, check in enumerate(checks) if (name := _name_of(check.data))}


def _name_of(check: dict[str, Any]) -> str | None:
    name = check.get("name")
    return name if isinstance(name, str) else None
