"""The adapter for DataQ: each suite of git's is one there, on the connection of the same name and env."""

from collections.abc import Mapping, Sequence, Set

from msgspec import Struct

from trueup.destinations.client import CallFailed, Client, shaped
from trueup.destinations.dataq import writing
from trueup.destinations.dataq.api import PREFIX, Api, suite_path
from trueup.destinations.dataq.claims import merged_claims
from trueup.destinations.dataq.diff import CreateSuite, DeleteCopy, SaveCheck, difference
from trueup.destinations.dataq.edits import edited_suites, sign_requests
from trueup.destinations.dataq.finding import Finder
from trueup.destinations.dataq.reading import notes_on, read_suite, short_digest
from trueup.destinations.dataq.wanted import body_of
from trueup.destinations.model import (
    Applied,
    AppliedSuite,
    Difference,
    Link,
    Notes,
    Refusal,
    Remote,
    Step,
    Wanted,
)


class _Problem(Struct):
    code: str
    message: str
    check_name: str | None = None


class _Validation(Struct):
    problems: list[_Problem]


class DataQ:
    def __init__(self, client: Client, links: Mapping[str, Link], notes: Notes) -> None:
        self._links, self._notes = links, notes
        self._api = Api(client)
        self._finder = Finder(self._api, links)
        sign_requests(client, notes, has_published=any(link.remote_id for link in links.values()))

    def wants(self, applied: Applied) -> Sequence[Wanted]:
        assert isinstance(applied.value, AppliedSuite)
        self._finder.wanted_keys.add(applied.id)
        return [Wanted(applied.id, applied.name, body_of(applied.value))]

    def survey(self) -> Set[str]:
        suites = self._api.suites()
        schedules = self._api.all_schedules()
        # Last, since it moves on in the log: a call that failed after it would lose what it has found.
        edited = edited_suites(self._api.client, self._notes)

        def may_differ(link: Link) -> bool:
            id_, notes = link.remote_id, link.notes
            if edited is None or id_ in edited or short_digest(suites.get(id_)) != notes.get("listed"):
                return True
            is_compared = schedules is not None and "scheduled" in notes
            return is_compared and short_digest((schedules or {}).get(id_, [])) != notes["scheduled"]

        suspects = {key for key, link in self._links.items() if link.remote_id and may_differ(link)}
        return suspects | (self._finder.marked_keys() & self._links.keys())

    def read(self, link: Link, wanted: Wanted | None) -> Remote | None:
        body, claim = wanted.body if wanted else None, merged_claims(link.claims)
        if not (match := self._finder.find(link, claim, body)):
            return None
        notes = link.notes if match.suite.id == link.notes.get("suite") else {}
        if not (found := read_suite(self._api, match, body, notes, claim)):
            raise CallFailed("it was deleted there while it was being read")
        return Remote(
            found.suite.id,
            found,
            match.is_foreign,
            notes_on(found, body),
            checks=len(found.checks),
            has_foreign_parts=found.has_foreign_checks,
        )

    def diff(self, wanted: Wanted, remote: Remote | None, link: Link) -> Difference:
        return difference(wanted.body, remote.body if remote else None, self._api.connection_id)

    def check(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step]) -> None:
        api = self._api
        if remote is None or any(isinstance(step.data, CreateSuite) for step in steps):
            request = writing.import_request(api, wanted.body, wanted.key)
            if api.is_new:
                validation = shaped(api.client.ask(f"{PREFIX}/suites/validate", request), _Validation)
                for problem in validation.problems:
                    what = f"the check `{problem.check_name}`" if problem.check_name else "it"
                    raise Refusal(f"the server would refuse {what}: {api.client.quoted(problem.message)}")
            return
        saves = [step.data for step in steps if isinstance(step.data, SaveCheck)]
        if (saves := writing.saves_by_name(remote.body, saves)) and api.is_new:
            api.client.ask(
                suite_path(remote.id, "apply"), writing.apply_request(remote.body, saves, dry_run=True)
            )

    def apply(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step], link: Link) -> str:
        writes = [step.data for step in steps]
        for write in writes:
            if isinstance(write, DeleteCopy):
                writing.delete_suite(self._api, write.suite_id)
        if remote is None or any(isinstance(write, CreateSuite) for write in writes):
            return writing.create_suite(self._api, wanted.body, link.key, remote.body if remote else None)
        writing.update_suite(self._api, remote.body, writes)
        return remote.id

    def delete(self, remote: Remote) -> None:
        for suite_id in (*remote.body.copies, remote.id):
            writing.delete_suite(self._api, suite_id)
