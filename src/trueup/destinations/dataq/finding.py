"""Which suite on the server a link means."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from trueup.destinations.client import CallFailed
from trueup.destinations.dataq.api import Api, RemoteSuite
from trueup.destinations.dataq.claims import Claim, mark_in
from trueup.destinations.dataq.wanted import SuiteBody
from trueup.destinations.model import Conflict, Link

_SPOT_CHECKS = 3


class Match(NamedTuple):
    suite: RemoteSuite
    copies: list[str]  # ids of others with the link's mark, from a create whose reply never came
    is_foreign: bool = False


class Finder:
    def __init__(self, api: Api, links: Mapping[str, Link]) -> None:
        self._api, self._links = api, links
        # Not updated during the round: names differ in git, so no other link looks for a newly linked suite.
        self._keys_by_id = {link.remote_id: key for key, link in links.items() if link.remote_id}
        self.wanted_keys: set[str] = set()

    def find(self, link: Link, claim: Claim, wanted: SuiteBody | None) -> Match | None:
        if link.remote_id and (suite := self._api.suite(link.remote_id)):
            moves = wanted is None or suite.connection_id != self._api.connection_id(*wanted.connection)
            if wanted and (moves or suite.name != wanted.name):
                self._insist_on_free_name(link, wanted)
            # A commit does not pay for a listing, unless it ends or renames this suite.
            copies = self._marked(link) if moves or self._api.listing is not None else []
            return Match(suite, [copy.id for copy in copies if copy.id != suite.id])
        if made := self._marked(link):
            return Match(made[0], [copy.id for copy in made[1:]])
        if suite := self._claimed(claim):
            return Match(suite, [])
        if wanted is None:
            return None
        if suite := self._named(wanted):
            return Match(suite, [], is_foreign=True)
        if link.remote_id and link.notes.get("shared"):
            raise Conflict(
                "it was deleted there, or is no longer shared with this token's user; "
                "share it again, or make a suite of this name there"
            )
        if not self._listing_is_whole:
            raise CallFailed("the list of suites lacks some that the server has, so nothing is created")
        return None

    def marked_keys(self) -> set[str]:
        return set(self._by_mark)

    def _marked(self, link: Link) -> list[RemoteSuite]:
        return [suite for id_ in self._by_mark.get(link.key, ()) if (suite := self._api.suite(id_))]

    def _claimed(self, claim: Claim) -> RemoteSuite | None:
        listed = (each for place in claim.suites for each in self._by_name.get(place, ()))
        ours = (each for each in listed if each.my_permission == "owner" and not self._holder_of(each))
        return next(filter(None, (self._api.suite(each.id) for each in ours)), None)

    def _namesakes(self, wanted: SuiteBody) -> list[RemoteSuite]:
        listed = self._by_name.get((self._api.connection_id(*wanted.connection), wanted.name), [])
        # One that another wanted suite has is about to lose this name.
        others = (each for each in listed if self._holder_of(each) not in self.wanted_keys)
        return [suite for each in others if (suite := self._api.suite(each.id))]

    def _insist_on_free_name(self, link: Link, wanted: SuiteBody) -> None:
        if any(self._holder_of(each) != link.key for each in self._namesakes(wanted)):
            raise Conflict(
                f"another suite there has this name on the connection `{wanted.connection[0]}`; "
                "rename that one there, or this one in git"
            )

    def _named(self, wanted: SuiteBody) -> RemoteSuite | None:
        named = self._namesakes(wanted)
        if len(named) > 1:
            raise Conflict(
                f"the server has {len(named)} suites of this name on the connection; "
                "rename or delete all but one"
            )
        if named and self._holder_of(named[0]):
            raise Conflict(
                "the suite of this name there was published for another, which git no longer declares; "
                "rename that one there, or this one in git"
            )
        return named[0] if named else None

    def _holder_of(self, suite: RemoteSuite) -> str | None:
        key = self._keys_by_id.get(suite.id) or mark_in(suite.description)
        return key if key in self._links else None

    @cached_property
    def _listing_is_whole(self) -> bool:
        """Whether the linked suites that it lacks have really gone."""
        lacking = sorted(self._keys_by_id.keys() - self._api.suites().keys())
        return not any(map(self._api.suite, lacking[:_SPOT_CHECKS]))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[RemoteSuite]]:
        index: dict[tuple[str, str], list[RemoteSuite]] = {}
        for suite in self._api.suites().values():
            index.setdefault((suite.connection_id, suite.name), []).append(suite)
        return index

    @cached_property
    def _by_mark(self) -> dict[str, list[str]]:
        """The oldest first. A mark counts only on a suite that this token's user made."""
        index: dict[str, list[str]] = {}
        for suite in reversed(self._api.suites().values()):
            if (key := mark_in(suite.description)) and suite.my_permission == "owner":
                index.setdefault(key, []).append(suite.id)
        return index
