from tests.support import contracts
from tests.support.contracts import avro, optional
from tests.support.pages import opened, sqlite_only
from tests.support.showcase import example_files

ORDERS = "/contracts/shop/orders"


def test_one_search_finds_every_field_with_a_tag_however_it_is_spelled(api):
    lower = contracts.files("2", "1", tags={"id": ["pii"], "note": ["pii"]})
    assert api.gitops.sync(example_files() | lower).problems == []
    page = opened(api.viewer, "/contracts?q=Pii")
    text = page.text()
    assert "buyer postcode Only in earlier versions: familyName givenName" in text
    assert "shop/orders id Only in earlier versions: note" in text
    assert "parcels.postcode" in text
    assert "totalCents" not in text and "order-platform" not in text
    assert (
        "No contract matches" in opened(api.viewer, page.link("Search names and descriptions instead")).text()
    )


@sqlite_only
def test_contracts_of_every_format_show_their_fields_and_what_surrounds_them(api):
    api.gitops.sync(example_files())
    page = opened(api.viewer, "/contracts/shop/order-created")
    labels = [its["aria-label"] for _, its in page.elements if its.get("role") == "img"]
    assert [label.partition(".")[0] for label in labels] == ["Status: STABLE", "Stage: PROD"]
    assert "Owner Checkout sales · checkout@example.com Classification Confidential" in page.text()
    assert "100%" in page.text("quality")
    assert "buyer string PII postcode string PII totalCents long" in page.text("fields")
    assert "message.totalCents > 0" in page.text("rules") and "join-names" in page.text("rules")

    platform = opened(api.viewer, "/contracts/platform/order-platform")
    assert "Order.total decimal(18,2) Order.note string | null" in platform.text("fields")
    assert "billing 1.x Current OrdersByCustomer" in platform.text("pins")
    for name, field in {
        "shipments": "parcels.postcode string PII",
        "parcel-scanned": "signed_by string PII",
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
    assert text.endswith("id long lines array<Line> lines[].sku string next null | Order next.next.id KEY")


@sqlite_only
def test_any_two_versions_can_be_compared(api):
    tagged = avro(optional("note", tags=["PII"]), optional("more"))
    api.gitops.sync(contracts.files("1", "2", "3") | {"contracts/v3.avsc": tagged})
    text = opened(api.viewer, ORDERS).text("difference")
    assert text.startswith("From 2 to 3") and "changed note string string PII +added more" in text
    assert '+ "name": "more",' in text
    assert "removed note" in opened(api.viewer, f"{ORDERS}?version=1&against=2").text("difference")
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
    assert "postcode" in opened(api.viewer, "/contracts?q=PII").text()


@sqlite_only
def test_a_field_that_several_branches_declare_shows_what_each_holds(api):
    branches = [
        {"properties": {"pay": {"type": "object", "properties": {name: {"type": "string"}}}}}
        for name in ("card", "iban")
    ]
    api.gitops.sync(contracts.files(artifactType="JSON") | {"contracts/v1.avsc": {"anyOf": branches}})
    assert opened(api.viewer, ORDERS).text("fields").endswith("pay.card string pay.iban string")
