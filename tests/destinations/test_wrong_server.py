"""A wrong `url` or `type` is one error of the destination's, and no object's fault."""

import pytest

from tests.support.contracts import contract, files
from tests.support.harness import on_sqlite
from tests.support.publishing import Publishing, states, steps
from tests.support.registries import ApicurioRegistry

pytestmark = on_sqlite

TWO = files() | {"contracts/other.yaml": contract(artifactId="other")}


@pytest.mark.parametrize(("type_", "below"), [("confluent", "/wrong"), ("apicurio", "")])
def test_it_ends_the_round_and_mending_it_is_enough(live, gitops, registry, type_, below):
    wrong = Publishing(gitops, type_, registry.url + below)
    for report in (wrong.ship(TWO, dry_run=True), wrong.round(compares=False), wrong.round()):
        assert f"{registry.url}{below} has no API of the type `{type_}`" in report.error
        assert set(states(report).values()) == {"pending"}
    assert (wrong.event_types(), len(steps(live.round()))) == (["fail"], 2)


@pytest.mark.parametrize("reply", [(404, {"name": "NotFoundException"}), (200, b"<html>")])
@pytest.mark.parametrize("type_", ["confluent", "apicurio", "dataq"])
def test_a_round_and_a_pull_name_the_cause(gitops, serve, cli, tmp_path, type_, reply):
    server = serve(ApicurioRegistry())
    server.meddle = lambda method, path: reply
    assert "`url` or the `type` is probably wrong" in Publishing(gitops, type_, server.url).ship(TWO).error
    ran = cli("pull", server.url, "--type", type_, "-o", tmp_path / "pulled", "--rate", "1e6")
    assert (ran.code, "`url` or the `type` is probably wrong" in ran.err) == (4, True)
