import json

import pytest

from tests.support import contracts, odcs, platform, publishing
from tests.support.contracts import ENCRYPT, POSITIVE, UPGRADE, avro, optional, version
from tests.support.live_systems import serving
from tests.support.pages import opened, sqlite_only
from tests.support.registries import ConfluentRegistry
from tests.support.showcase import example_files
from trueup.planning.teams import TeamPaths
from trueup.services import checks, results

ORDERS = "/contracts/shop/orders"


@sqlite_only
def test_contracts_of_every_format_show_their_fields_and_what_surrounds_them(api):
    api.gitops.sync(example_files())
    page = opened(api.viewer, "/contracts/shop/order-created")
    labels = [its["aria-label"] for _, its in page.elements if its.get("role") == "img"]
    assert [label.partition(".")[0] for label in labels] == ["Status: STABLE", "Stage: PROD"]
    assert "Owner Checkout sales · checkout@example.com Classification Confidential" in page.text()
    assert "100%" in page.text("quality")
    assert "postcode string required OrderCreated PII totalCents long required" in page.text("fields")
    assert "message.totalCents > 0" in page.text("rules") and "join-names" in page.text("rules")

    platform = opened(api.viewer, "/contracts/platform/order-platform")
    assert "with tax. decimal(18,2) required a record Order.note string a record" in platform.text("fields")
    assert "billing 1.x Fits OrdersByCustomer" in platform.text("pins")
    for name, field in {
        "shipments": "classification confidential minLength 4 maxLength 10 parcels PII",
        "parcel-scanned": "signed_by string number 4 ParcelScanned PII",
        "customer-updated": "email string",
    }.items():
        assert field in opened(api.viewer, f"/contracts/{name}").text("fields")

    listed = opened(api.viewer, "/contracts?status=STABLE&stage=PROD&classification=").text()
    assert "1 contract" in listed and "shop/order-created" in listed


@sqlite_only
def test_nested_and_recursive_fields_are_listed_in_order(api):
    line = {"type": "record", "name": "Line", "fields": [{"name": "sku", "type": "string"}]}
    schema = avro(
        {"name": "lines", "type": {"type": "array", "items": line}},
        {"name": "next", "type": ["null", "Order"]},
    )
    api.gitops.sync(contracts.files(tags={"next.next.id": ["KEY"]}) | {"contracts/v1.avsc": schema})
    text = opened(api.viewer, ORDERS).text("fields")
    assert text.endswith(
        "id long required Order lines array<Line> required Order lines[].sku string required Line "
        "next null | Order Order next.next.id KEY"
    )


@sqlite_only
def test_any_two_versions_can_be_compared(api):
    tagged = avro(optional("note", tags=["PII"]), optional("more"))
    api.gitops.sync(contracts.files("1", "2", "3") | {"contracts/v3.avsc": tagged})
    text = opened(api.viewer, ORDERS).text("difference")
    assert text.startswith("From version 2 to 3")
    assert 'changed field Order.note tags not set ["PII"] +added field Order.more' in text
    assert '+ "name": "more",' in opened(api.viewer, ORDERS).text("lines")
    for query in ("version=1&against=2", "version=2&against=1"):
        text = opened(api.viewer, f"{ORDERS}?{query}").text("difference")
        assert text.startswith("From version 1 to 2") and "added field Order.note" in text
    assert "mean the same" in opened(api.viewer, f"{ORDERS}?version=2&against=2").text("difference")
    assert opened(api.viewer, f"{ORDERS}?version=1").text("difference") == ""


@sqlite_only
def test_a_contract_is_refused_when_only_its_schema_file_is_broken(api):
    api.gitops.sync(contracts.files())
    api.gitops.sync({"contracts/v1.avsc": "{\n,"})
    assert "shop/orders Refused" in opened(api.viewer, "/contracts").text()
    assert "contracts/v1.avsc:2" in opened(api.viewer, ORDERS).text("refused")


@sqlite_only
def test_a_contract_that_was_damaged_in_sql_can_still_be_read(api):
    api.gitops.sync(example_files())
    api.gitops.sql("UPDATE contract_versions SET content = 'damaged'")
    api.gitops.sql("UPDATE pins SET projections = 'damaged'")
    for name in ("order-created", "order-platform", "shipments"):
        assert "No fields can be listed" in opened(api.viewer, f"/contracts/{name}").text("fields")
    assert "postcode" in opened(api.viewer, "/fields?tag=PII").text()
    assert "Unknown" in opened(api.viewer, "/contracts/order-platform").text("pins")
    assert "only their texts show" in opened(api.viewer, "/contracts/order-created").text("difference")


@sqlite_only
def test_a_field_that_several_branches_declare_shows_what_each_holds(api):
    branches = [
        {"properties": {"pay": {"type": "object", "properties": {name: {"type": "string"}}}}}
        for name in ("card", "iban")
    ]
    api.gitops.sync(contracts.files(artifactType="JSON") | {"contracts/v1.avsc": {"anyOf": branches}})
    assert opened(api.viewer, ORDERS).text("fields").endswith("pay.card string pay.iban string")


@sqlite_only
@pytest.mark.parametrize("listed", ["[ByCustomer]", "[]"])
def test_a_pin_that_uses_a_removed_projection_does_not_fit(api, listed):
    """It may list the projection, or only have examples for it."""
    renamed = platform.ORDERS.replace("ByCustomer", "ByBuyer")
    pin = platform.PIN.replace("[ByCustomer]", listed)
    assert api.gitops.sync({"contracts/orders.yaml": renamed, "contracts/pin.yaml": pin}).problems == []
    text = opened(api.viewer, "/contracts/platform/orders").text("pins")
    assert "billing 1.x Does not fit ByCustomer" in text and "unknown projection ByCustomer" in text


@sqlite_only
def test_rules_show_their_params_and_whether_they_run(api):
    secret = ENCRYPT | {"params": {"encrypt.kek.name": "pii-key", "vault.login": "hunter2"}}
    wide = {"domainRules": [POSITIVE, POSITIVE | {"name": "big"}, secret], "migrationRules": [UPGRADE]}
    narrow = {
        "domainRules": [POSITIVE | {"disabled": True}, POSITIVE | {"name": "big"}, secret],
        "migrationRules": [UPGRADE | {"disabled": True}],
    }
    files = contracts.files("2", version("3", ruleset=narrow), ruleset=wide, tags={"note": ["PII"]})
    assert api.gitops.sync(files).problems == []
    page = opened(api.viewer, ORDERS)
    for words in (
        "positive off of this contract; switched off by version 3",
        "up off of this contract; switched off by version 3",
        "big replaced of this contract; replaced by version 3",
        "big of version 3",
        "encrypt.kek.name pii-key vault.login (not shown)",
    ):
        assert words in page.text("rules")
    assert "added rule hide" in page.text("difference") and "hunter2" not in page.response.text
    assert "positive of this contract Write" in opened(api.viewer, f"{ORDERS}?version=2").text("rules")


def ticked(page):
    labels = " ".join(its["aria-label"] for _, its in page.elements if its.get("role") == "img")
    steps = [each.partition(".")[0] for each in labels.split("It has been ")[1:]]
    assert page.response.text.count('<path d="m-3.5 0') == len(steps)
    return steps


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (["DRAFT", "DEPRECATED"], ["DRAFT"]),
        (["DRAFT", "STABLE", "DEPRECATED"], ["DRAFT", "STABLE"]),
        (["STABLE PROD"], []),
        (["DRAFT", "DRAFT STAGE", "STABLE PROD"], ["DRAFT", "STAGE"]),
    ],
)
def test_only_the_steps_that_a_contract_took_are_ticked(api, states, expected):
    for state in states:
        status, _, stage = state.partition(" ")
        assert api.gitops.sync(contracts.files(status=status, stage=stage)).problems == []
    assert ticked(opened(api.viewer, ORDERS)) == expected


@sqlite_only
def test_only_a_deprecated_contract_has_the_banner(api):
    metadata = {"deprecationReason": "Use baskets", "stableDate": "2024-05-01", "sunsetDate": "2031-01-31"}
    api.gitops.sync(contracts.files(status="STABLE", metadata=metadata))
    page = opened(api.viewer, ORDERS)
    assert page.text("deprecated") == ""
    assert page.text("dates") == "Stable date 2024-05-01 Sunset date 2031-01-31"
    api.gitops.sync(contracts.files(status="DEPRECATED", metadata=metadata))
    assert opened(api.viewer, ORDERS).text("deprecated") == "Deprecated Use baskets Sunset on 2031-01-31"


@sqlite_only
def test_a_schema_and_its_imports_can_be_read_and_downloaded_as_written(api):
    files = publishing.proto("")
    files[contracts.PATH] |= {"artifactId": '.a"; b=<c>', "subjects": ["orders-value"]}
    assert api.gitops.sync(files, teams=(TeamPaths("tills", ("contracts/",)),)).problems == []
    page = opened(api.viewer, opened(api.viewer, "/contracts").links()[-1])
    assert "orders-value" in page.text("subjects") and "Team tills" in page.text("about")
    assert page.text("schema-text") == " ".join(publishing.ORDER.split())
    saved = api.viewer.get(page.link("Download"))
    assert saved.text == publishing.ORDER
    assert saved.headers["Content-Disposition"] == 'attachment; filename="a_b_c_-1.proto"'
    assert saved.headers["Content-Type"] == "application/octet-stream"
    assert saved.headers["X-Content-Type-Options"] == "nosniff"
    assert api.anonymous.get(page.link("Download")).status_code == 303
    assert api.viewer.get(page.link("Download") + "&file=../orders.yaml").status_code == 404

    imported = opened(api.viewer, page.link("contracts/v1/common/money.proto"))
    assert "// An amount." in imported.text("schema-text")
    assert api.viewer.get(imported.link("Download")).text == publishing.MONEY % ""


@sqlite_only
def test_a_text_that_is_cut_says_so_and_cannot_be_copied(api):
    schema = avro(optional("note", doc="long " * 50_000))
    api.gitops.sync(contracts.files() | {"contracts/v1.avsc": schema})
    page = opened(api.viewer, ORDERS)
    assert "These are the first 200,000 of" in page.text("schema") and "data-copies" not in page.response.text
    assert "and 249,600 more characters" in page.text("fields")
    assert json.loads(api.viewer.get(page.link("Download")).text) == schema


def test_an_odcs_contract_shows_its_terms_and_the_health_of_its_suites(api):
    server = {"server": "main", "type": "s3", "environment": "prod", "password": "hunter2"}
    data = odcs.contract(
        "name: id, logicalType: integer, physicalType: bigint, primaryKey: true",
        "name: parent, unique: true, relationships: [{to: orders.id}]",
        table={"physicalName": "fact_orders"},
        servers=[server | {"location": "s3://me:hunter2@lake/orders?sig=hunter2"}],
        slaProperties=[{"property": "retention", "value": 3, "unit": "y", "element": "orders.id"}],
    )
    assert api.gitops.sync({"contracts/shop.odcs.yaml": data}).problems == []
    page = opened(api.viewer, "/contracts/odcs/shop")
    assert "orders.id integer as bigint required primary key" in page.text("fields")
    keys = "Primary key id Each unique parent Foreign key parent → orders.id"
    assert f"orders fact_orders {keys}" in page.text("tables")
    assert "retention 3 y orders.id" in page.text("service_levels")
    assert "main s3 prod location" in page.text("servers") and "hunter2" not in page.text("servers")
    assert "shop/orders Never run" in page.text("suites")
    assert "shop/orders" in opened(api.viewer, page.link("shop/orders")).text()

    check = checks.list_checks(api.gitops.session, suite="shop/orders")[0]
    failed = {
        "success": False,
        "expectation_config": {"type": check.expectation_type, "kwargs": check.config},
        "result": {"element_count": 10, "unexpected_count": 5, "unexpected_percent": 50},
    }
    # The checks that it leaves out are errors, which outrank its failure.
    results.report(api.gitops.session, suite="shop/orders", validation={"results": [failed]})
    assert "shop/orders Error" in opened(api.viewer, "/contracts/odcs/shop").text("suites")


def test_a_destination_shows_as_synced_only_while_that_is_known(api):
    def published():
        return opened(api.viewer, ORDERS).text("published")

    with serving(ConfluentRegistry()) as registry:
        live = publishing.Publishing(api.gitops, "confluent", registry.url)
        live.ship(contracts.files("1"))
        assert "live confluent Synced shop:orders" in published()
        api.gitops.sync(contracts.files("1", "2"))
        assert "live confluent Pending" in published()
        live.round()
        api.gitops.sql("UPDATE destinations SET error = 'no answer'")
        assert "live confluent Unverified" in published()
        registry.add("shop:orders", avro(optional("theirs")))
        [conflict] = live.round().unsettled
        assert f"conflict shop:orders {conflict.message}".replace("`", "").lower() in published().lower()
