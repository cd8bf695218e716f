"""Run one suite, in this process: probe its table, scan it once, then ask what the scan cannot tell."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from trueup.errors import CannotRun
from trueup.runs.comparing import joined, side_of
from trueup.runs.compile import columns_read
from trueup.runs.compile.model import Config, Measure
from trueup.runs.datasources import Datasource
from trueup.runs.engines import adapter_for
from trueup.runs.engines.model import CheckError, Engine
from trueup.runs.model import Outcome, Sample, Task
from trueup.runs.preparing import all_failed, compile_checks, failed, result_of, scope_of, settled_beforehand
from trueup.runs.scans import run_scan, scans_of
from trueup.runs.sessions import Sessions, datasource_of
from trueup.suites.results import CheckResult, reaches

NO_TARGET = "the suite has no target; name its table or file in trueup.yaml"


def run_in(
    sessions: Sessions, task: Task, datasources: Sequence[Datasource], now: datetime | None = None
) -> Outcome:
    started, run = time.monotonic(), _Run(task, now or datetime.now(UTC))
    compared = {position: run.configs.pop(position) for position in run.comparisons()}
    try:
        if run.configs:
            with sessions.using(datasource_of(task.connection, datasources)) as engine:
                run.measure(engine)
        for position, config in compared.items():
            run.compare(position, config, sessions, datasources)
    except CannotRun as error:
        return Outcome(
            all_failed(task, str(error)), {}, time.monotonic() - started, str(error), is_unreachable=True
        )
    results = [run.results[position] for position in range(len(task.checks))]
    return Outcome(results, run.baselines, time.monotonic() - started, samples=run.samples)


class _Run:
    def __init__(self, task: Task, now: datetime) -> None:
        self.task, self.now = task, now
        settled = {position: settled_beforehand(check, task) for position, check in enumerate(task.checks)}
        self.results = {position: result for position, result in settled.items() if result}
        self.configs = {p: task.checks[p].config_data() for p, result in settled.items() if not result}
        self.baselines: dict[str, Any] = {}
        self.samples: dict[int, Sample] = {}

    def comparisons(self) -> list[int]:
        return [position for position in self.configs if self.task.checks[position].kind == "comparison"]

    def measure(self, engine: Engine) -> None:
        task = self.task
        read = [columns_read(task.checks[p].expectation_type, config) for p, config in self.configs.items()]
        try:
            if not task.target:
                raise CheckError(NO_TARGET)
            wanted = None if None in read or task.samples else set().union(*filter(None, read))
            table = engine.table(task.target, wanted)
        except CheckError as error:
            self.results |= {position: failed(task.checks[position], error) for position in self.configs}
            return
        compiled = dict(compile_checks(task, self.configs, scope_of(task, engine.dialect, table, self.now)))
        self.results |= {p: each for p, each in compiled.items() if isinstance(each, CheckResult)}
        measures = {p: each for p, each in compiled.items() if isinstance(each, Measure)}
        scanned = dict(found for scan in scans_of(measures) for found in run_scan(scan, engine))
        for position, measure in measures.items():
            self._judge(position, measure, scanned.get(position, []), engine)
            result = self.results[position]
            if table.note and not result.detail and reaches(result.status, "warn"):
                self.results[position] = structs.replace(result, detail=table.note)

    def compare(
        self, position: int, config: Config, sessions: Sessions, datasources: Sequence[Datasource]
    ) -> None:
        task, check = self.task, self.task.checks[position]
        ours = datasource_of(task.connection, datasources)
        with ExitStack() as stack:
            target = stack.enter_context(sessions.using(ours))
            try:
                theirs = datasource_of(task.sources[check.source_connection_id or ""], datasources)
                # Files are fenced in one at a time, so each side needs an engine of its own.
                is_same = theirs.url == ours.url and adapter_for(ours.url).module != "files"
                source = target if is_same else stack.enter_context(sessions.using(theirs))
                if not (task.target or config.get("target_query")):
                    raise CheckError(NO_TARGET)
                query = config["source"].get("query")
                tables = (
                    side_of(source, None if query else config["source"], query),
                    side_of(target, task.target, config.get("target_query")),
                )
                by_cell = check.expectation_type == "comparison:columns"
                together = joined(config, (source, target), tables, ours.timeout, by_cell=by_cell)
                engine, measure = stack.enter_context(together)
            except Exception as error:
                self.results[position] = failed(
                    check, CheckError(str(error)) if isinstance(error, CannotRun) else error
                )
            else:
                self._judge(position, measure, [], engine)

    def _judge(self, position: int, measure: Measure, values: list[Any] | CheckError, engine: Engine) -> None:
        check = self.task.checks[position]
        try:
            if isinstance(values, CheckError):
                raise values
            finding = measure.judge(values, engine.rows)
        except Exception as error:
            self.results[position] = failed(check, error)
            return
        self.results[position] = result_of(check, finding)
        if finding.baseline is not None and check.id:
            self.baselines[check.id] = finding.baseline
        if self.task.samples and measure.failing_rows and finding.unexpected_count:
            with suppress(Exception):  # the verdict stands without them
                self.samples[position] = _sample(engine, measure.failing_rows, self.task.samples)


def _sample(engine: Engine, query: str, count: int) -> Sample:
    names = [column.name for column in engine.columns_of(query)]
    rows = engine.rows(f"SELECT * FROM ({query}) AS failing LIMIT {count}")
    return Sample(names, [[None if value is None else str(value) for value in row] for row in rows])
