"""From one of a project's YAML files to its suites, its warnings, and the doubts that guard its checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import structs

from trueup.documents.problems import Location, Problem, Refused
from trueup.documents.reading import Document
from trueup.planning.kinds.dbt import data_tests, names, slips
from trueup.planning.kinds.dbt.checks import Deriver, SwitchedOff
from trueup.planning.kinds.dbt.data_tests import Column, DataTest
from trueup.planning.kinds.dbt.jinja import has_jinja
from trueup.planning.kinds.dbt.places import EPHEMERAL, Place, Places
from trueup.planning.kinds.dbt.queries import Quoted
from trueup.planning.kinds.dbt.slips import Slip
from trueup.planning.kinds.dbt.tables import Described, Part, Properties, Table, described_in
from trueup.planning.kinds.suite import binding_of, connection_of, declare_derived
from trueup.planning.manifest import Binding
from trueup.planning.model import Context, Doubt, Reading
from trueup.planning.variables import Misfit
from trueup.suites.checks import DeclaredCheck, Fault
from trueup.suites.connections import DEFAULT_NAME, Connection
from trueup.suites.dbt_results import EPHEMERAL_MARK
from trueup.suites.sql_text import NoExactCheck
from trueup.suites.targets import target_fault
from trueup.suites.wanted import CONNECTION_INVALID, checkable_connection

NOT_CHECKED = "dbt_not_checked"
NOT_UNDERSTOOD = "dbt_not_understood"
NO_TARGET = "dbt_no_target"
MANIFEST_STALE = "dbt_manifest_stale"
FRESHNESS = "source freshness"  # the check's name
_PART_COSTS = 500  # of the file's budget, for each column and test: versions multiply them


def read(document: Document, context: Context, places: Places) -> Reading:
    repeats = _repeats(document)
    if not repeats and all(value is None for key, value in document.data.items() if key != "version"):
        message = "the file is empty; remove it, or write `models: []`"
        return Reading(doubts=[Doubt(document.problem((), NOT_UNDERSTOOD, message))])
    binding = binding_of(document, context)
    if binding.connection == DEFAULT_NAME:
        binding = structs.replace(binding, connection=places.entry.connection)
        found = checkable_connection(binding.connection, context.env, context.connections, CONNECTION_INVALID)
        if isinstance(found, Fault):
            raise Refused(structs.replace(places.entry.problem(found.message), code=found.code))
    tables = list(described_in(document))
    found_in_file = slips.in_file(Part(document.data, ()))
    warnings = [
        *repeats,
        *(document.problem(it.at, NOT_UNDERSTOOD, it.message) for it in found_in_file),
    ]
    reading = Reading(warnings=warnings, doubts=list(map(Doubt, warnings)))
    named_table = next(filter(None, map((binding.target or {}).get, ("table", "path", "pattern"))), None)
    meant = None if named_table is None else _meant_by(str(named_table), [each.table for each in tables])
    try:
        for described in tables:
            is_bound = named_table is None or described.table is meant
            _Suite(document, context, binding, places, described, reading).declare(is_bound=is_bound)
    except Misfit as misfit:
        raise Refused(document.problem((), misfit.code, misfit.message)) from None
    # A model's versions share its tests, and so their faults.
    reading.warnings = sorted(dict.fromkeys(reading.warnings), key=lambda warning: warning.line or 0)
    return reading


def _repeats(document: Document) -> list[Problem]:
    return [
        Problem(path=document.path, line=line, code=NOT_UNDERSTOOD, message=message)
        for key, line in (document.repeats if isinstance(document, Properties) else ())
        if (message := slips.of_repeated(key))
    ]


def _meant_by(name: str, tables: Sequence[Table]) -> Table | None:
    """The table that a binding's target is for: the file's only one, or the only one of that name."""
    alike = [it for it in tables if len(tables) == 1 or name.lower() == it.default_name.lower()]
    return alike[0] if len(alike) == 1 else None


class _Suite:
    """Adds what one table gives to its file's reading."""

    def __init__(
        self,
        document: Document,
        context: Context,
        binding: Binding,
        places: Places,
        described: Described,
        reading: Reading,
    ) -> None:
        self._document, self._context, self._binding = document, context, binding
        self._places, self._described, self._reading = places, described, reading
        self._slot = described.table.label
        self._checks: list[tuple[DeclaredCheck, Location]] = []
        self._has_tests = False

    def declare(self, *, is_bound: bool) -> None:
        """`is_bound`: the binding's target, if it has one, may be this table's."""
        table, own, _ = self._described
        found = list(self._written())
        tests = [each for each in found if isinstance(each, DataTest)]
        for slip in (*(it for it in found if isinstance(it, Slip)), *(it for t in tests for it in t.slips)):
            self._note(slip)
        constraints = list(self._constraints([each for each in found if isinstance(each, Column)]))
        if not (tests or constraints or table.source is not None):
            return
        self._places.variables.asked.clear()
        place = self._places.of(table)
        if place.is_off:
            self._doubt_variables(own.at, f"`{self._slot}`")
            return
        if constraints and place.is_enforced is False:
            self._doubt_variables(own.at, "its contract")
        connection = connection_of(self._binding, self._document, self._context, own.at)
        deriver = Deriver(table, place, self._places, connection.type)
        for test in tests:
            with self._unless_switched_off(test.at, f"`{test.kind}`"):
                self._add_test(deriver, test)
        for part, column in constraints if place.is_enforced is not False else ():
            with self._unless_switched_off(part.at, "a constraint"):
                self._add_constraint(deriver, part, column)
        if table.source is not None:
            self._add_freshness(deriver)
        if self._has_tests:
            target = self._target(place, connection, is_bound=is_bound)
            self._add_suite(target, is_ephemeral=place == EPHEMERAL and not target)

    @contextmanager
    def _unless_switched_off(self, at: Location, what: str) -> Iterator[None]:
        self._places.variables.asked.clear()
        try:
            yield
        except SwitchedOff:
            self._doubt_variables(at, what)

    def _doubt_variables(self, at: Location, what: str) -> None:
        for slip in self._places.variables.slips():
            self._note(Slip(at, f"{what} is switched off, and {slip}"))

    def _written(self) -> Iterator[Column | DataTest | Slip]:
        table, own, outer = self._described
        if outer:  # it is gone through again for each of its tables or versions
            columns = outer.data.get("columns")
            entries = (
                len(outer.data) + len(outer.config()) + (len(columns) if isinstance(columns, list) else 0)
            )
            self._places.budget.spend(_PART_COSTS * entries)
            yield from slips.in_keys(outer, "table" if table.source is None else "source")
        sort = "source's table" if table.source is not None else "version" if outer else "table"
        yield from slips.in_keys(own, sort)
        yield from self._paid_for(data_tests.table_tests(self._described))
        for column in self._paid_for(data_tests.columns_of(self._described)):
            yield column
            if isinstance(column, Column):
                yield from self._paid_for(data_tests.tests_under(column.part, column))

    def _paid_for(self, parts: Iterator[Any]) -> Iterator[Any]:
        for part in parts:
            size = len(str(part.arguments)) + len(str(part.config)) if isinstance(part, DataTest) else 0
            self._places.budget.spend(_PART_COSTS + size)
            yield part

    def _constraints(self, columns: list[Column]) -> Iterator[tuple[Part, Column | None]]:
        table, own, outer = self._described
        whole = outer if outer and not own.data.get("constraints") else own
        holders = [(whole, None), *((column.part, column) for column in columns)]
        for holder, column in holders if table.section == "models" else ():
            for part in self._paid_for(data_tests.parts_under(holder, "constraints")):
                if isinstance(part, Slip):
                    self._note(part)
                else:
                    yield part, column

    def _add_test(self, deriver: Deriver, test: DataTest) -> None:
        name = names.name_of_test(test)
        try:
            check = deriver.of_test(test)
            # A check never changes its kind, so a monitor and a query cannot share a name.
            is_query = test.macro == "recency" and check.kind == "expectation"
            self._add(check, f"{name} (query)" if is_query else name, test.at)
        except NoExactCheck as why:
            column = test.arguments.get("column_name")
            starts = ("",) if column is None else (names.prefix_of(column), name)
            self._not_checked(test.at, f"`{test.kind}`", why, starts)

    def _add_constraint(self, deriver: Deriver, part: Part, column: Column | None) -> None:
        written, start = part.data, names.prefix_of(column.name) if column else ""
        columns = (
            [Quoted(column.name) if column.is_quoted else column.name] if column else written.get("columns")
        )
        name = names.shortened(f"{start}{written.get('type')} constraint")
        if written.get("name") or written.get("type") == "check" or not column:
            subject = written.get("name") or written.get("expression") or columns
            name = names.with_subject(name, "", subject)
        try:
            for label, check in deriver.of_constraint(written, columns):
                self._add(check, names.shortened(f"{name}, {label}") if label else name, part.at)
        except NoExactCheck as why:
            self._not_checked(part.at, "a constraint", why, (start,))

    def _add_freshness(self, deriver: Deriver) -> None:
        at = self._described.own.at
        try:
            if check := deriver.of_freshness(self._described):
                self._add(check, FRESHNESS, at)
            else:
                for slip in slips.in_freshness(self._described, self._document):
                    self._warn(slip.at, NOT_UNDERSTOOD, slip.message, self._slot, (FRESHNESS,))
        except NoExactCheck as why:
            self._not_checked(at, "freshness", why, (FRESHNESS,))

    def _add_suite(self, target: dict[str, Any] | None, *, is_ephemeral: bool) -> None:
        table, own, outer = self._described
        if target and self._places.is_stale_on(table):
            message = f"`{self._slot}` is placed by dbt's default rules: {self._places.ask_for_manifest}"
            self._reading.warnings.append(self._document.problem(own.at, MANIFEST_STALE, message))
        names.tell_apart([check for check, _ in self._checks])
        binding = structs.replace(self._binding, target=None)
        if is_ephemeral:
            # A scheduled run could only put errors in the place of the results that dbt reported.
            binding = structs.replace(binding, schedule=None)
            for check, _ in self._checks:  # after naming them, because a name may hold a digest of `meta`
                check.config["meta"][EPHEMERAL_MARK] = True
        texts = (part.data.get("description") for part in (own, outer if table.version else None) if part)
        description = next((it.strip() for it in texts if isinstance(it, str) and not has_jinja(it)), None)
        derived = declare_derived(
            self._document,
            self._context,
            own.at,
            f"{self._places.settings.name}/{table.label}",
            self._slot,
            description,
            self._checks,
            target,
            binding,
        )
        if derived.problems:
            raise Refused(*derived.problems)
        self._reading.declarations += derived.declarations
        self._reading.warnings += derived.warnings
        self._reading.doubts += (Doubt(it, self._slot, (it.check_name or "",)) for it in derived.warnings)

    def _target(self, place: Place, connection: Connection, *, is_bound: bool) -> dict[str, Any] | None:
        """The suite's target, or None with a warning. A binding's counts only if the project gives none."""
        target: dict[str, Any] | None = place.target
        if target is None and is_bound and (given := self._binding.target):
            target = {"table": place.table} | {key: it for key, it in given.items() if it is not None}
        fault = target_fault(target, connection) if target and target["table"] else None
        if target and target["table"] and not fault:
            return target
        message = f"`{self._slot}` has no target: {fault.message if fault else place.why_not}"
        if not is_bound:
            message += ". Its binding's `target` is not taken for it, as the file describes several"
        problem = self._document.problem(self._described.own.at, NO_TARGET, message)
        self._reading.warnings.append(problem)
        if place.has_no_code:  # its name may be misspelt
            self._reading.doubts.append(Doubt(problem))
        return None

    def _add(self, check: DeclaredCheck, name: str, at: Location) -> None:
        self._places.budget.spend(len(check.config.get("unexpected_rows_query", "")))
        check.name, self._has_tests = name, True
        self._checks.append((check, at))

    def _note(self, slip: Slip) -> None:
        self._warn(slip.at, NOT_UNDERSTOOD, slip.message, None if slip.reaches_others else self._slot)

    def _not_checked(self, at: Location, what: str, why: NoExactCheck, starts: tuple[str, ...]) -> None:
        self._has_tests = True
        self._warn(at, NOT_CHECKED, f"{what} is not checked: {why}", self._slot, starts)

    def _warn(
        self, at: Location, code: str, message: str, slot: str | None, starts: tuple[str, ...] = ("",)
    ) -> None:
        """`starts`: how the names begin of the checks that this may stand for."""
        problem = self._document.problem(at, code, message)
        self._reading.warnings.append(problem)
        self._reading.doubts.append(Doubt(problem, slot, starts))
