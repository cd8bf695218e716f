"""Two teams with a folder each, and a daemon's way of storing them."""

from tests.support.repos import suite
from trueup.config.guards import encode_guards
from trueup.config.settings import SourceSettings
from trueup.planning.policy import Policy
from trueup.planning.teams import TeamPaths
from trueup.services import sources, standings
from trueup.workspace.sources import update_source
from trueup.workspace.teams import assign_teams

PAY, ADS = TeamPaths("pay", ("/pay/",)), TeamPaths("ads", ("/ads/",))
TEAMS = (PAY, ADS)


def suites(folder, count, *, start=0, of=None, checks=1):
    """`of`: the folder that they are named after, if they have moved."""
    names = (f"{of or folder}{n}" for n in range(start, count))
    return {
        f"{folder}/suites/{name}.yaml": suite(name, *(f"{name}.{n}" for n in range(checks))) for name in names
    }


def gone(folder, count, **options):
    return dict.fromkeys(suites(folder, count, **options))


def held(report):
    """By team: the names of what waits."""
    found = {}
    for hold in report.held:
        found[hold.team] = sorted({*found.get(hold.team, ()), *(each.name for each in hold.resources)})
    return found


def approve(gitops, team):
    [hold] = (hold for status in sources.status(gitops.session) for hold in status.held if hold.team == team)
    sources.approve(gitops.session, hold_id=hold.id)
    return hold


def counts_of(gitops):
    """By team, kind and state."""
    return standings.of_source(gitops.session, name=gitops.name).findings.counts


def stored_teams(gitops):
    return dict(gitops.sql("SELECT name, team FROM resources"))


def enrol(gitops, teams):
    guards = encode_guards(SourceSettings(gitops.name, gitops.address, Policy(teams=teams)))
    with gitops.workspace.writing() as db:
        update_source(db, gitops.name, guards=guards)
        assign_teams(db, gitops.name, teams)
