"""Which of a suite's checks and schedules on the server each wanted one is."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from trueup.destinations.dataq.api import RemoteCheck, Schedule
from trueup.destinations.dataq.wanted import (
    CheckBody,
    ConnectionId,
    SuiteBody,
    changed_fields,
    same_schedule,
)


def pair_checks(
    wanted: SuiteBody,
    checks: Sequence[RemoteCheck],
    known: Mapping[str, str],
    claimed: Iterable[tuple[str, str]],
    connection_id: ConnectionId,
) -> dict[str, RemoteCheck]:
    """By wanted name. `known` has the id that each key was last paired with; `claimed` has keys and names."""
    free = {check.id: check for check in checks}
    by_name: dict[str, list[str]] = {}
    for there in checks:
        by_name.setdefault(there.name, []).append(there.id)
    by_claim: dict[str, list[str]] = {}
    for key, name in claimed:
        by_claim.setdefault(key, []).extend(by_name.get(name, ()))
    keys = {check.key for check in wanted.checks}
    dropped: dict[str, list[str]] = {}  # ours that git no longer has, by the column that they check
    for key, id_ in known.items():
        if key not in keys and id_ in free:
            dropped.setdefault(str(free[id_].config.get("column")), []).append(id_)

    def differences(check: CheckBody, id_: str) -> set[str]:
        return set(changed_fields(check, free[id_], connection_id))

    def by_definition(check: CheckBody) -> Iterable[str]:
        alike = dropped.get(str(check.entry["config"].get("column")), ())
        return [id_ for id_ in alike if id_ in free and differences(check, id_) <= {"name"}]

    ways: list[Callable[[CheckBody], Iterable[str]]] = [
        lambda check: [known.get(check.key, "")],  # whatever somebody has renamed it to
        lambda check: by_name.get(check.name, ()),
        lambda check: by_claim.get(check.key, ()),
        by_definition,
    ]
    paired: dict[str, RemoteCheck] = {}
    for way in ways:
        for check in wanted.checks:
            if check.name not in paired and (ids := [id_ for id_ in way(check) if id_ in free]):
                nearest = min((len(differences(check, id_)), id_) for id_ in ids)[1] if ids[1:] else ids[0]
                paired[check.name] = free.pop(nearest)
    return paired


def pair_schedules(
    wanted: Sequence[Schedule], schedules: Sequence[Schedule], changeable: Container[str]
) -> list[Schedule | None]:
    """For each wanted one: an equal one, or else one to change, of those with the `changeable` ids."""
    free = sorted(schedules, key=lambda schedule: schedule.id not in changeable)
    paired = []
    for each in wanted:
        paired.append(equal := next((schedule for schedule in free if same_schedule(each, schedule)), None))
        if equal:
            free.remove(equal)
    spare = (schedule for schedule in free if schedule.id in changeable)
    return [equal or next(spare, None) for equal in paired]
