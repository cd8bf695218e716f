import pytest

from tests.support.platform import ORDERS, edited, read
from trueup.contracts.platform.gate import why_refused

VERSIONS = {"NONE": "1.2.0", "PATCH": "1.2.1", "MINOR": "1.3.0", "MAJOR": "2.0.0"}
SKU = "{name: sku, type: string}"
NOTE = "      - {name: note, type: string, nullable: true}\n"
PROJECTIONS = ORDERS[ORDERS.index("projections:") :]


def refusal(version, *changes, published=ORDERS):
    return why_refused(read(published), read(edited(ORDERS, "1.2.0", version, *changes)))


@pytest.mark.parametrize(
    ("bump", "change", "said"),
    [
        ("MAJOR", (NOTE, ""), "field `Order.note` was removed"),
        ("MAJOR", ("name: note", "name: remark"), "field `Order.note` was removed"),
        ("MAJOR", ("sku, type: string", "sku, type: int64"), "`Line.sku` changed type from string to int64"),
        ("MAJOR", ("scale: 2", "scale: 4"), "from decimal(18,2) to decimal(18,4)"),
        ("MAJOR", ("array<record", "map<string,record"), "to map<string,record<Line>>"),
        ("MAJOR", (", nullable: true", ""), "field `Order.note` became required"),
        ("MAJOR", ("sku, type: string", "sku, type: string, nullable: true"), "`Line.sku` became nullable"),
        ("MAJOR", ("[id]", "[id, total]"), "the primary key of record `Order` changed"),
        ("MAJOR", ("many", "one"), "the cardinality of projection `ByCustomer` changed"),
        (
            "MAJOR",
            ("Order\n    card", "Line\n    card", "[total, ", "[", "from: id", "from: sku"),
            "source of projection `ByCustomer` changed",
        ),
        ("MAJOR", ("from: id", "from: note"), "the origin of field `ByCustomer.orderId` changed"),
        ("MAJOR", ("[total, ", "["), "field `ByCustomer.total` was removed"),
        ("MAJOR", (SKU, SKU + ", {name: n, type: bool}"), "required field `Line.n` was added"),
        (
            "MAJOR",
            ("date}", "date}, {name: n, type: bool, required: true}"),
            "parameter `ByCustomer.n` was added",
        ),
        ("MAJOR", ("date}", "date, required: true}"), "parameter `ByCustomer.since` became required"),
        ("MAJOR", ("type: date", "type: timestamp"), "changed type from date to timestamp"),
        ("MAJOR", (", {name: since, type: date}", ""), "parameter `ByCustomer.since` was removed"),
        ("MAJOR", (PROJECTIONS, ""), "projection `ByCustomer` was removed"),
        ("MAJOR", ("<Line>", "<Item>", "name: Line", "name: Item"), "record `Line` was removed"),
        ("MINOR", (SKU, "{name: n, type: bool, nullable: true}, " + SKU), "field `Line.n` was added"),
        ("MINOR", ("date}", "date}, {name: n, type: bool}"), "parameter `ByCustomer.n` was added"),
        ("MINOR", (", required: true", ""), "parameter `ByCustomer.customer` became optional"),
        (
            "MINOR",
            ("records:\n", f"records:\n  - {{name: New, fields: [{SKU}]}}\n"),
            "record `New` was added",
        ),
        ("MINOR", ("projections:\n", "projections:\n  - {name: New, source: Line}\n"), "`New` was added"),
        ("MINOR", ("[total, ", "[total, lines, "), "field `ByCustomer.lines` was added"),
        ("PATCH", ("uuid}", "uuid, description: Its id}"), "the description of field `Order.id` changed"),
        ("PATCH", ("records:", "description: All\nrecords:"), "the description of the contract changed"),
        ("PATCH", ("uuid}", "uuid, semanticType: id}"), "the semantic type of field `Order.id` changed"),
        (
            "PATCH",
            (NOTE, "", "fields:\n", "fields:\n" + NOTE),
            "order of the fields of record `Order` changed",
        ),
        ("PATCH", ("[total, ", "[", "id}]", "id}, total]"), "the fields of projection `ByCustomer` changed"),
    ],
)
def test_a_change_needs_its_bump_and_no_more(bump, change, said):
    enough = list(VERSIONS).index(bump)
    for n, version in enumerate(VERSIONS.values()):
        message = refusal(version, *change)
        if n >= enough:
            assert message is None
        else:
            assert f"at least {VERSIONS[bump]}, not {version}" in message
            assert f"{said} ({bump})" in message


def test_each_change_is_named_with_the_largest_first():
    message = refusal("1.2.1", "uuid}", "uuid, description: x}", NOTE, "", "[total, ", "[total, lines, ")
    assert message == (
        "`schemaVersion` must be at least 2.0.0, not 1.2.1. Since 1.2.0: "
        "field `Order.note` was removed (MAJOR); "
        "field `ByCustomer.lines` was added (MINOR); the description of field `Order.id` changed (PATCH)"
    )


def test_metadata_needs_no_bump_and_a_bump_needs_no_change():
    assert refusal("1.2.0", "records:", "metadata: {ownerTeam: Core}\nrecords:") is None
    assert refusal("7.0.0") is None


def test_the_version_never_goes_down_and_is_compared_by_number():
    assert "never goes down" in refusal("1.1.9")
    assert "never goes down" in refusal("1.9.0", published=edited(ORDERS, "1.2.0", "1.10.0"))
    assert refusal("1.10.0") is None
