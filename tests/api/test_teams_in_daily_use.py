"""What somebody who opens a daemon to teams is told, when a name or a setting is a little off."""

from dataclasses import replace

import pytest

from tests.support.harness import on_sqlite
from tests.support.teams import TEAMS, suites
from trueup import clock
from trueup.cli.sources import _print_troubles
from trueup.config.checking import warnings_in
from trueup.config.settings import Team
from trueup.planning.routes import Route
from trueup.services import audit, troubles
from trueup.services.access import Access
from trueup.services.session import Caller
from trueup.workspace import sink_cursors
from trueup.workspace.audit import Filter


@pytest.mark.parametrize(
    ("caller", "written", "matches"),
    [("ada@acme.test", "Ada@Acme.test", True), ("ada", "Ada", False), ("oidc:a@b", "oidc:A@b", False)],
)
def test_only_an_address_matches_in_any_case(caller, written, matches):
    entries = frozenset({f"user:{written}"})
    teams = [Team("pay", ("pay/",), approvers=entries), Team("ads", ("ads/",), members=entries)]
    access = Access(Caller(caller, "member"), teams)
    assert access.may_approve("prod", "pay") == ("ads" in access.member_of) == matches
    assert (access.to_suite("prod", "", None, None, [written]) == "edit") == matches


def test_an_empty_team_gives_the_events_of_no_team(gitops):
    gitops.sync(suites("pay", 1) | suites("misc", 1), teams=TEAMS)
    of_none = [event for event in gitops.events() if not event["data"].get("team")]
    assert audit.events(gitops.session, only=Filter(team="")) == of_none != gitops.events()


@on_sqlite
def test_an_empty_table_says_when_the_name_is_unknown(gitops, cli):
    gitops.sync(suites("pay", 1), teams=TEAMS)
    db = "--db", gitops.database_url
    assert "did you mean `pay`" in cli("suites", "--team", "pays", *db).err
    assert "No event at all has the team `pays`" in cli("audit", "--team", "pays", *db).err
    assert "No event at all has the token `5d03`" in cli("audit", "--token-id", "5d03", *db).err
    assert not cli("audit", "--team", "pay", "--cause", "drift", *db).err
    assert "pay0" not in cli("audit", "--team", "", *db).out


@on_sqlite
def test_status_tells_of_a_refused_configuration_and_a_stuck_sink(gitops, capsys):
    gitops.sync(suites("pay", 1))
    with gitops.workspace.writing() as db:
        for name in ("siem", "removed", "quiet"):
            sink_cursors.start_cursor(db, name, 0)
    sinks = {"siem": Route(), "quiet": Route(events=("hold.create",))}
    admin = replace(gitops.session, sinks=sinks, config_problem=lambda: (clock.now(), "line 3 is wrong"))
    assert not troubles.of_daemon(admin).sinks

    gitops.sql("UPDATE audit_events SET time = :time", time=clock.now(plus_seconds=-61))
    _print_troubles(troubles.of_daemon(admin))
    config, sink = capsys.readouterr().out.splitlines()
    assert config.endswith("line 3 is wrong") and sink.startswith("The sink siem has not taken event 1,")
    assert troubles.of_daemon(replace(admin, caller=Caller("v", "viewer"))).config_problem is None


@pytest.mark.parametrize(("first", "lines"), [("teams/", [4]), ("teams/ads/", []), ("teams/pay/old/", [])])
def test_a_folder_that_an_earlier_team_takes_is_a_warning(tmp_path, first, lines):
    file = tmp_path / "config.yaml"
    file.write_text(
        f"sources: [{{name: a, url: .}}]\nteams:\n- {{name: first, paths: [{first}]}}\n"
        "- {name: pay, paths: [teams/pay/]}\n"
    )
    assert [each.line for each in warnings_in(file)] == lines
