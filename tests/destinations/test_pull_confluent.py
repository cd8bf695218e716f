"""`pull`, `sync` and `publish` in turn change nothing."""

import contextlib
import json

import pytest

from tests.support.api import Api
from tests.support.contracts import ENCRYPT, avro, files, optional
from tests.support.harness import on_sqlite
from tests.support.publishing import MONEY, ORDER, steps
from trueup.services import contracts, tokens

pytestmark = on_sqlite


@pytest.fixture
def round_trip(cli, live, registry, gitops):
    def run():
        ran = cli("pull", registry.url, "--type", "confluent", "-o", gitops.repo.path, "--rate", "1e6")
        assert ran.code == 0, ran.err
        live.configure(prune=True)
        report = live.ship({"README": "Pulled"})
        assert steps(report) == registry.writes == gitops.last.report.warnings == []
        return ran.err, {change.name: change.ids for change in report.changes}

    return run


def stored(gitops, artifact):
    return contracts.get_definition(gitops.session, group_id="default", artifact_id=artifact)


def reference(name, subject):
    return {"references": [{"name": name, "subject": subject, "version": 1}]}


@pytest.mark.parametrize("flavour", ["enterprise", "redpanda", "karapace"])
def test_every_version_import_subject_level_and_id(registry, gitops, round_trip):
    for subject in ("orders-value", "copy-value"):
        registry.configs[subject] = {"compatibilityLevel": "FULL"}
        for schema in (avro(optional("gone")), avro(), avro(optional("note"))):
            registry.add(
                subject, schema, metadata={"properties": {"tier": "1", "contract.owner.team": "shop"}}
            )
        registry.live(subject)[0]["deleted"] = True
    registry.add("money", MONEY % "", schemaType="PROTOBUF")
    registry.add("p", ORDER, schemaType="PROTOBUF", **reference("common/money.proto", "money"))
    registry.add("part", {"type": "record", "name": "Part", "namespace": "shop", "fields": []})
    registry.add("a", avro({"name": "part", "type": "shop.Part"}), **reference("shop.Part", "part"))
    registry.add("text", {"type": "string"}, schemaType="JSON")
    registry.add(
        "j", {"properties": {"b": {"$ref": "text.json"}}}, schemaType="JSON", **reference("text.json", "text")
    )
    warnings, ids = round_trip()
    assert (warnings, len(ids), ids["orders-value"]) == ("", 8, {"2": 2, "3": 3})
    orders = stored(gitops, "copy-value")
    assert (orders.subjects, orders.compatibility) == (("copy-value", "orders-value"), "FULL")
    assert [each.global_id for each in orders.versions] == [2, 3]


def test_a_capped_listing_loses_nothing(registry, round_trip):
    """Terraform's provider, 342: an import missed the schemas past a cap."""
    for number in range(7):
        registry.add(f"s{number}", avro(f"f{number}"))
    registry.cap = 2
    registry.meddle = lambda method, path: (200, []) if "offset=4" in path else None
    assert len(round_trip()[1]) == 7


def test_what_cannot_be_a_contract_is_told_and_left_as_it_is(registry, round_trip):
    registry.configs["broken"] = {"compatibilityLevel": "NONE"}
    for schema in (avro(), avro("a"), avro("a", "b"), avro("a", "b", optional("c"))):
        registry.add("broken", schema)
    registry.configs.clear()
    registry.add("shares", avro("a", "b"))
    registry.add("odd", {"type": "no such type"})
    registry.add("ruled", avro("r"), ruleSet={"domainRules": [ENCRYPT]})
    warnings, ids = round_trip()
    assert {name: list(its) for name, its in ids.items()} == {
        "broken": ["3", "4"],
        "shares": ["1"],
        "ruled": ["1"],
    }
    for words in (
        "before 3 are left out",
        "odd is left out",
        "shares: version 1 gets an id",
        "its rules stay",
    ):
        assert words in warnings


def test_a_servers_names_stay_inside_the_folder(registry, gitops, round_trip, tmp_path):
    names = ["../../up", "A", "a", "..", "suites", "x.contract.y", "é \x1b[2J", "c/d"]
    for number, name in enumerate(names):
        registry.add(name, {"title": str(number)}, schemaType="JSON")
    registry.add("part", {"type": "record", "name": "Part", "fields": []})
    registry.add("user", avro({"name": "part", "type": "Part"}), **reference("../../../../escape", "part"))
    assert set(round_trip()[1]) == {*names, "part", "user"}
    assert [path for path in tmp_path.rglob("*escape*") if gitops.repo.path not in path.parents] == []


def test_no_file_is_replaced(registry, cli, tmp_path, database_url):
    registry.add("a", avro())
    arguments = "pull", registry.url, "--type", "confluent", "-o", "out"
    assert (
        cli(*arguments).out
        == cli(*arguments).out
        == "Wrote 1 contract in 2 files to out\nNext: trueup validate out\n"
    )
    schema = tmp_path / "out/schemas/a/v1.avsc"
    assert json.loads(schema.read_text()) == avro()
    schema.write_text("mine")
    assert (cli(*arguments).code, schema.read_text()) == (4, "mine")


def test_a_trueup_asks_for_the_token_by_name_and_its_own_properties_are_no_labels(
    cli, gitops, http_server, monkeypatch, tmp_path
):
    gitops.sync(files("1"))
    token = tokens.create(gitops.session, user="reader", role="viewer").token
    with contextlib.ExitStack() as stack:
        url = str(Api(http_server, gitops, stack).client(token).base_url.join("/apis/ccompat/v7"))
        arguments = "pull", url, "--type", "confluent", "-o", tmp_path / "out", "--rate", "1e6"
        refused = cli(*arguments)
        monkeypatch.setenv("TRUEUP_PULL_TOKEN", token)
        pulled = cli(*arguments)

    assert refused.code == 4 and "no credentials were given: set TRUEUP_PULL_TOKEN" in refused.err
    [contract] = (tmp_path / "out").glob("contracts/**/*.yaml")
    assert "Next: trueup validate" in pulled.out and "trueup.version" not in contract.read_text()
