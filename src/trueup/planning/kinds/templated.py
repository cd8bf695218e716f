"""The `Suite` document: it renders to plain suites, and each is then read as one."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import structs

from trueup.documents.problems import Problem, Refused, did_you_mean
from trueup.documents.reading import Document
from trueup.documents.shapes import editor_schema, parse_shape
from trueup.planning.kinds import suite
from trueup.planning.model import Context, Doubt, Reading
from trueup.planning.rendering.render import render
from trueup.planning.rendering.rendered import Rendered
from trueup.planning.rendering.shapes import TemplatedSuiteShape
from trueup.planning.rendering.templates import Template, load_templates
from trueup.planning.stated import SETTINGS, restated
from trueup.planning.variables import UNUSED, Misfit
from trueup.suites.targets import target_fault
from trueup.suites.wanted import IMPORT_INVALID

_UNREAD_KEYS_TOLD = 20


def read(document: Document, context: Context) -> Reading:
    parse_shape(TemplatedSuiteShape, document)
    root = load_templates(document, context.read_file)
    reading = Reading(doubts=suite.doubts_about(document, slot=None), variables=tuple(sorted(root.names)))
    if not document.data.keys() & {"checks", "use"}:
        message = "there is neither `checks` nor `use`; `checks: []` says that the suites have no checks"
        reading.doubts.append(Doubt(document.problem((), IMPORT_INVALID, message)))
    reading.problems += _blank_settings(document)
    _note_unread_keys(root, reading)
    identities: set[str] = set()
    for rendered in render(root, context.manifest, context.env):
        try:
            one = _read_rendered(rendered, context)
        except Refused as refusal:
            reading.problems += refusal.problems
            continue
        for declaration in one.declarations:
            if declaration.identity in identities:
                message = "an earlier entry of `for_each` gives a suite of the same name"
                one.problems.append(rendered.problem(("name",), "duplicate_resource", message))
            identities.add(declaration.identity)
        reading.declarations += one.declarations
        reading.problems += one.problems
        reading.warnings += one.warnings
    if reading.problems:
        # It declares nothing: which suites it stands for is not known for certain.
        raise Refused(*_once_each(reading.problems))
    return structs.replace(
        reading, warnings=_once_each(reading.warnings), envs=tuple(document.data.get("envs", ()))
    )


def json_schema() -> dict[str, Any]:
    return editor_schema(TemplatedSuiteShape, "trueup suite with templates and variables")


def _blank_settings(document: Document) -> Iterator[Problem]:
    """Refuse a setting with nothing after its colon: commenting lines out must not clear it."""
    overlays = {("envs", env): it or {} for env, it in document.data.get("envs", {}).items()}
    for at, values in ({(): document.data} | overlays).items():
        for key in SETTINGS:
            if values.get(key, "") is None and document.written((*at, key)) == "":
                yield document.problem(
                    (*at, key), "setting_invalid", f"`{key}` has no value; `null` clears it"
                )


def _note_unread_keys(root: Template, reading: Reading) -> None:
    """Tell of keys in `for_each` that nothing reads: a typo would leave a parameter at its default."""
    entries = root.document.data.get("for_each", ())
    places = {key: index for index, entry in enumerate(entries) for key in entry if key not in root.names}
    for key, index in islice(places.items(), _UNREAD_KEYS_TOLD):
        hint = did_you_mean(key, root.names - entries[index].keys())
        problem = root.document.problem(("for_each", index, key), UNUSED, f"nothing reads `{key[:80]}`{hint}")
        (reading.problems if hint else reading.warnings).append(problem)


def _read_rendered(rendered: Rendered, context: Context) -> Reading:
    try:
        binding = restated(suite.binding_of(rendered, context), rendered.settings)
    except Misfit as misfit:
        raise Refused(rendered.problem(misfit.at, misfit.code, misfit.message)) from None
    connection = suite.connection_of(binding, rendered, context, at=("connection",))
    if binding.target is not None and (fault := target_fault(binding.target, connection)):
        raise Refused(rendered.problem(("target", *fault.at), fault.code, fault.message))
    return suite.read_bound(rendered, context, connection, binding, rendered.slot, strictly=True)


def _once_each(problems: list[Problem]) -> list[Problem]:
    """One problem for each place, with a count: every entry of `for_each` meets a template's fault."""
    counts = Counter((each.path, each.location, each.code) for each in problems)
    first = {(each.path, each.location, each.code): each for each in reversed(problems)}
    return [
        structs.replace(first[key], message=f"{first[key].message}; {count - 1:,} more alike")
        if count > 1
        else first[key]
        for key, count in counts.items()
    ]
