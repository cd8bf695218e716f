"""Subjects, version numbers and lists under /apis/ccompat/v7, as commits come and go."""

import json
from urllib.parse import quote

import pytest

from tests.contracts.schemas.making import proto
from tests.support.contracts import (
    ENCRYPT,
    PATH,
    POSITIVE,
    UPGRADE,
    approve,
    avro,
    contract,
    files,
    optional,
    version,
)
from tests.support.rulebooks import contract_files

ORDERS = "subjects/orders-value"
MONEY = f"subjects/{quote('common/money.proto', safe='')}"


class Registry:
    def __init__(self, api):
        self.http, self.gitops = api.viewer, api.gitops

    def sync(self, committed, **policy):
        report = self.gitops.sync(committed, prune=True, **policy)
        for hold in report.held:
            approve(self.gitops, hold)
            report = self.gitops.sync(prune=True, **policy)
        assert (report.problems, report.held) == ([], [])

    def orders(self, *versions, **fields):
        self.sync(files(*versions, **{"subjects": ["orders-value"], **fields}))

    def call(self, path, schema=None, **body):
        """The reply, or its error code."""
        url = f"/apis/ccompat/v7/{path}"
        text = schema if isinstance(schema, str) else json.dumps(schema)
        reply = self.http.get(url) if schema is None else self.http.post(url, json={"schema": text, **body})
        return reply.json() if reply.is_success else reply.json()["error_code"]

    def names(self, subject=ORDERS):
        """The name of the version under each number."""
        found = {
            number: self.call(f"{subject}/versions/{number}") for number in self.call(f"{subject}/versions")
        }
        return {number: each["metadata"]["properties"]["trueup.version"] for number, each in found.items()}

    def migration_rules(self, number):
        found = self.call(f"{ORDERS}/versions/{number}?deleted=true")
        assert self.call(f"schemas/ids/{found['id']}").get("ruleSet") == found.get("ruleSet")
        return [rule["type"] for rule in found.get("ruleSet", {}).get("migrationRules", ())]


@pytest.fixture
def registry(api):
    return Registry(api)


def test_a_version_keeps_its_number_and_gets_it_back(registry):
    registry.orders("1", "2")
    registry.orders("2")
    assert registry.names() == {2: "2"}
    registry.orders("3")
    assert registry.names() == registry.names("subjects/shop:orders") == {3: "3"}
    registry.orders("1", "2", "3")
    assert registry.names() == {1: "1", 2: "2", 3: "3"}


def test_numbers_outlive_the_contract_and_its_history(registry):
    registry.orders("1", "2")
    registry.sync({PATH: None, "contracts/other.yaml": contract(artifactId="other")}, keep_pruned_days=0)
    assert registry.gitops.sql("SELECT 1 FROM resources WHERE identity = 'shop/orders'") == []
    assert registry.call(f"{ORDERS}/versions") == 40401
    assert registry.call(f"{ORDERS}?deleted=true", avro())["version"] == 1
    registry.orders("2", "3")
    assert registry.names() == {2: "2", 3: "3"}


def test_a_draft_keeps_its_number_through_edits_but_a_reused_name_does_not(registry):
    registry.orders("1", "2", status="DRAFT")
    first = registry.call(f"{ORDERS}/versions/1")["id"]
    edited = avro(optional("edited"))
    registry.sync({"contracts/v1.avsc": edited})
    assert registry.names() == {1: "1", 2: "2"}
    assert (
        registry.call(f"{ORDERS}/versions/1?deleted=true")["id"]
        == registry.call(ORDERS, edited)["id"]
        != first
    )
    assert registry.call(f"{ORDERS}?deleted=true", avro())["id"] == first

    registry.orders("2", status="DRAFT")
    assert json.loads(registry.call(f"{ORDERS}/versions/1?deleted=true")["schema"]) == edited
    registry.sync(files("2", "1", subjects=["orders-value"]) | {"contracts/v1.avsc": avro(optional("new"))})
    assert registry.names() == {2: "2", 3: "1"}


def test_a_subject_that_moves_to_another_contract_goes_on_counting(registry):
    registry.orders("1", "2")
    other = {"contracts/other.yaml": contract("3", artifactId="other", subjects=["orders-value"])}
    registry.sync(files("1", "2") | other)
    assert (registry.names(), registry.names("subjects/shop:other")) == ({3: "3"}, {1: "3"})


def test_a_pruned_version_is_found_only_with_deleted(registry):
    registry.orders("1", "2")
    first = registry.call(ORDERS, avro())
    registry.orders("2")

    assert registry.call(ORDERS, avro()) == 40403
    assert registry.call(f"{ORDERS}/versions", avro()) == 42205
    assert registry.call(f"{ORDERS}/versions/1") == 40402
    assert registry.call(f"{ORDERS}?deleted=true", avro()) == first | {"deleted": True}
    assert registry.call(f"{ORDERS}/versions/1?deleted=True") == first | {"deleted": True}
    assert registry.call(f"{ORDERS}/metadata?key=trueup.version&value=1&deleted=true")["id"] == first["id"]
    assert registry.call(f"{ORDERS}/versions?deleted=true") == [1, 2]
    assert registry.call(f"{ORDERS}/versions?deletedOnly=true") == [1]
    assert registry.call(f"schemas/ids/{first['id']}/subjects") == []
    assert registry.call(f"schemas/ids/{first['id']}/subjects?deleted=true") == [
        "orders-value",
        "shop:orders",
    ]
    assert registry.call(f"schemas/guids/{first['guid']}")["schema"] == first["schema"]


def test_a_client_migrates_by_number_only_where_that_is_right(registry):
    second, third = (version(name, ruleset={"migrationRules": [UPGRADE]}) for name in "23")
    registry.orders("1", second, third)
    registry.orders(third)
    assert [registry.migration_rules(number) for number in (1, 2, 3)] == [[], ["JSONATA"], ["JSONATA"]]
    registry.orders("1", third)
    assert [registry.migration_rules(number) for number in (1, 2, 3)] == [[], [], ["JSONATA"]]

    registry.orders("1", version("1.5", content="v2.avsc"), third)
    assert registry.names() == {1: "1", 3: "3", 4: "1.5"}
    assert registry.call(f"{ORDERS}/versions/latest")["version"] == 3
    assert {*registry.migration_rules(3), *registry.migration_rules(4)} == {"NEEDS_TRUEUP_SERDES"}


def test_a_client_does_not_migrate_from_another_contracts_version(registry):
    registry.orders("1")
    second = version("2", ruleset={"migrationRules": [UPGRADE]})
    other = contract("1", second, artifactId="other", subjects=["orders-value"])
    registry.sync(files("1") | {"contracts/other.yaml": other})
    rules = (registry.call(f"{ORDERS}/versions/{n}")["ruleSet"]["migrationRules"] for n in (2, 3))
    assert [each[0]["type"] for each in rules] == ["NEEDS_TRUEUP_SERDES", "JSONATA"]


def test_no_spelling_gets_a_writer_past_encryption(registry):
    tagged = avro(optional("email", tags=["PII"]))
    registry.sync(
        files(subjects=["orders-value"], ruleset={"domainRules": [ENCRYPT]}) | {"contracts/v1.avsc": tagged}
    )
    for path in (ORDERS, f"{ORDERS}/versions", "subjects/:.:orders-value"):
        assert registry.call(path, tagged) == registry.call(path, avro(optional("email"))) == 42205
    assert registry.call(f"{ORDERS}?deleted=true", tagged)["version"] == 1


def test_lists_and_their_pages(registry):
    registry.sync(
        {"contracts/other.yaml": contract(artifactId="other", ruleset={"domainRules": [POSITIVE]})}
        | files("1", "2", "3")
    )
    registry.sync(files("2", "3"))

    def listed(query):
        return [(each["subject"][5:], each["version"]) for each in registry.call(f"schemas?{query}")]

    assert listed("subjectPrefix=:*:") == [("orders", 2), ("orders", 3), ("other", 1)]
    assert listed("deleted=true&offset=0&limit=2") == [("orders", 1), ("orders", 2)]
    assert (
        listed("offset=2&limit=-1")
        == listed("ruleType=CEL")
        == listed("subjectPrefix=shop:ot")
        == [("other", 1)]
    )
    assert listed("latestOnly=true&deleted=true") == [("orders", 3), ("other", 1)]
    assert registry.call("schemas")[0] == registry.call("subjects/shop:orders/versions/2")
    assert registry.call("subjects?subjectPrefix=:*:") == ["shop:orders", "shop:other"]
    assert (
        registry.call("subjects?subjectPrefix=:.:shop:ot")
        == registry.call("subjects?offset=1")
        == ["shop:other"]
    )
    assert registry.call("subjects?subjectPrefix=:.team:") == registry.call("subjects?deletedOnly=true") == []
    assert registry.call("subjects/shop:orders/versions?limit=1") == [2]
    assert registry.call("subjects/shop:orders/versions/2/referencedby") == []
    assert (registry.call("contexts"), registry.call("contexts?contextPrefix=.team")) == (["."], [])


def test_a_guid_never_changes_and_resolves_only_whole(registry):
    registry.orders("1")
    found = registry.call(f"{ORDERS}/versions/1")
    assert found["guid"] == "4076b358-0a35-84af-a09f-4367f33ff092"
    assert registry.call(f"schemas/guids/{found['guid']}/ids") == [{"context": ".", "id": found["id"]}]
    assert (
        registry.call(f"schemas/guids/{found['guid'][:-4]}0000") == registry.call("schemas/guids/x") == 40403
    )


def money(*fields):
    return proto(
        f'package common; import "common/unit.proto"; message Money {{ Unit unit = 1; {"".join(fields)} }}'
    )


UNIT = proto("package common; message Unit { string code = 1; }")
SALE = proto('import "common/money.proto"; message Sale { common.Money total = 1; }')


def sales(*imported):
    """The same file in every version, and each with its own imports."""
    texts = {}
    for number, (money_text, unit_text) in enumerate(imported, 1):
        own = {"sale.proto": SALE, "common/money.proto": money_text, "common/unit.proto": unit_text}
        texts |= {f"contracts/{number}/{path}": text for path, text in own.items()}
    versions = [version(str(n), content=f"{n}/sale.proto") for n in range(1, len(imported) + 1)]
    return texts | {PATH: contract(*versions, artifactType="PROTOBUF", subjects=["orders-value"])}


def as_java_does(registry, money_text, unit_text, suffix=""):
    """Each import under its path, innermost first, and then the schema with references to them."""
    references = []
    for name, text in (("common/unit.proto", unit_text), ("common/money.proto", money_text)):
        subject = f"subjects/{quote(name, safe='')}"
        found = registry.call(subject + suffix, text, schemaType="PROTOBUF", references=references)
        assert found == registry.call(f"{subject}?deleted=true", text, references=references)
        references = [{"name": name, "subject": name, "version": found["version"]}]
    return registry.call(ORDERS + suffix, SALE, schemaType="PROTOBUF", references=references)


def test_imports_are_subjects_that_tell_versions_apart(registry):
    imported = [
        (money(), UNIT),
        (money("int64 cents = 2;"), UNIT),
        (money(), UNIT.replace("}", "bool b = 2; }")),
    ]
    registry.sync(sales(*imported))

    for suffix in ("", "/versions"):
        assert [as_java_does(registry, *each, suffix)["version"] for each in imported] == [1, 2, 3]
    assert registry.call(MONEY, money("string other = 9;")) == 40403
    assert registry.call("subjects/other%2Fmoney.proto/versions/latest") == 40401

    second = registry.call(f"{MONEY}/versions/2")
    assert registry.call(f"schemas/ids/{second['id']}")["schema"] == second["schema"] == imported[1][0]
    [unit] = second["references"]
    assert registry.call(f"subjects/{quote(unit['subject'], safe='')}/versions/1")["schema"] == UNIT
    ids = [registry.call(f"{ORDERS}/versions/{number}")["id"] for number in (1, 2)]
    assert registry.call("subjects/common%2Funit.proto/versions/1/referencedby") == sorted(ids)

    registry.sync(sales(*imported[:1]))
    assert registry.call(f"{MONEY}/versions/latest")["version"] == 1
    assert registry.call(f"{MONEY}/versions?deleted=true") == [1, 2, 3]
    assert registry.call(f"{MONEY}/versions/2/referencedby") == []
    assert registry.call(f"{MONEY}/versions/2/referencedby?deleted=true") == ids[1:]


def test_a_full_pass_numbers_again_what_sql_took(registry):
    registry.sync(sales((money(), UNIT)))
    before = as_java_does(registry, money(), UNIT)
    for table in ("version_numbers", "imported_files"):
        registry.gitops.sql(f"DELETE FROM {table}")
    assert registry.call(f"schemas/ids/{before['id']}")["schema"] == SALE
    registry.gitops.sync(full=True)
    assert as_java_does(registry, money(), UNIT) == before


def test_compatibility_follows_references(registry):
    others = contract_files(
        "changed", "PROTOBUF", proto("package common; message Money { fixed32 unit = 1; }")
    )
    registry.sync(sales((money(), UNIT)) | {f"contracts/{path}": text for path, text in others.items()})
    check = f"compatibility/{ORDERS}/versions/latest"

    def with_money(subject):
        return registry.call(
            check, SALE, references=[{"name": "common/money.proto", "subject": subject, "version": 1}]
        )

    assert with_money("common/money.proto")["is_compatible"]
    assert not with_money("shop:changed")["is_compatible"]
    assert with_money("nothing") == 42201


def test_a_new_subject_is_compatible(registry):
    registry.orders("1")
    for path in ("versions", "versions/latest"):
        assert registry.call(f"compatibility/subjects/new/{path}", avro())["is_compatible"]
    assert registry.call("compatibility/subjects/new/versions", UNIT, schemaType="PROTOBUF")["is_compatible"]
    assert registry.call("compatibility/subjects/new/versions/1", avro()) == 40402
    assert registry.call("compatibility/subjects/new/versions", "{") == 42201
    assert not registry.call("compatibility/subjects/new/versions?verbose=true", "{")["is_compatible"]
    assert not registry.call(f"compatibility/{ORDERS}/versions", UNIT, schemaType="PROTOBUF")["is_compatible"]


def test_each_page_of_a_list_is_that_part_of_the_whole(registry):
    registry.orders("1", "2", subjects=["a-gone", "b", "c"])
    registry.orders("2", "3", subjects=["b", "c"])
    assert registry.call("subjects?deletedOnly=true") == ["a-gone"]
    for listed in ("subjects?", "schemas?", "schemas?latestOnly=true&", "schemas?subjectPrefix=c&"):
        for path in (listed, f"{listed}deleted=true&"):
            whole = registry.call(f"{path}limit={10**30}")
            assert whole
            for offset in range(len(whole) + 1):
                assert registry.call(f"{path}offset={offset}&limit=2") == whole[offset : offset + 2]
