import json

import jsonschema_rs
import pytest

from tests.support.platform import ORDERS, PIN, contract, edited, read
from trueup.contracts.platform.document import platform_of, read_contract
from trueup.contracts.platform.types import Type
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.planning.kinds import pin, platform


def test_what_is_left_out_has_its_default():
    orders = read(
        edited(
            ORDERS, ", precision: 18, scale: 2", "", "    fields: [total, {name: orderId, from: id}]\n", ""
        )
    )
    total = orders.records[0].fields[1]
    assert (total.type, total.nullable) == (Type("decimal", precision=28, scale=9), False)
    assert orders.rows()["ByCustomer"].fields == orders.records[0].fields
    assert [parameter.nullable for parameter in orders.projections[0].parameters] == [False, True]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("type: uuid", "type: uid", 8, "did you mean `uuid`?"),
        ("record<Line>", "record<Lines>", 11, "did you mean `Line`?"),
        ("record<Line>", "record<ByCustomer>", 11, "unknown record `ByCustomer`"),
        ("source: Order", "source: Orders", 16, "did you mean `Order`?"),
        ("[total,", "[totl,", 19, "`totl`; did you mean `total`?"),
        ("from: id", "from: key", 19, "`key`"),
        ("from: id", "form: id", 19, "did you mean `from`?"),
        ("name: orderId", "name: total", 19, "already a field named `total`"),
        ("primaryKey: [id]", "primaryKey: [idd]", 6, "did you mean `id`?"),
        ("primaryKey: [id]", "primaryKey: [note]", 6, "cannot be nullable"),
        ("primaryKey: [id]", "primaryKey: [id, id]", 6, "already a key field"),
        ("readOnly: true", "readOnly: false", 18, "`readOnly` cannot be false"),
        ("cardinality: many", "cardinality: some", 17, "'one' or 'many'"),
        ("name: note", "name: total", 10, "already a field named `total`"),
        ("name: since", "name: customer", 20, "already a parameter"),
        ("name: ByCustomer", "name: Line", 15, "already a record or projection named `Line`"),
        ("name: ByCustomer", "name: by/customer", 15, "only ASCII letters"),
        ("name: orders", "name: ../orders", 2, "must start with a letter or digit"),
        ("record<Line>", "record<Order>", 11, "no recursive types: Order > Order"),
        ("sku, type: string", "sku, type: record<Order>", 13, "Order > Line > Order"),
        ("nullable: true", "nulable: true", 10, "did you mean `nullable`?"),
        ("type: uuid", "type: uuid, scale: 2", 8, "only a decimal has a `scale`"),
        ("precision: 18", "precision: 39", 9, "38"),
        ("precision: 18, scale: 2", "precision: 5", 9, "`scale` is 9, as it is when left out"),
        ("type: uuid", "type: map<string,json>", 8, "put the type in quotes"),
        ("1.2.0", "1.2", 3, "must be three numbers"),
        ("1.2.0", "v1.2.0", 3, "must be three numbers"),
        ("[{name: sku, type: string}]", "[]", 13, "at least 1"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(old, new, line, said):
    with pytest.raises(Refused) as refusal:
        read(edited(ORDERS, old, new))
    [problem] = refusal.value.problems
    assert (problem.path, problem.line) == ("orders.yaml", line)
    assert said in problem.message


def test_every_mistake_is_reported_at_once():
    with pytest.raises(Refused) as refusal:
        read(edited(ORDERS, "uuid", "uid", "source: Order", "source: Gone", "[id]", "[note]"))
    assert [problem.line for problem in refusal.value.problems] == [6, 8, 16]


def test_a_flood_of_mistakes_is_cut_short():
    fields = [{"name": f"f{n}", "type": "record<Gone>"} for n in range(5000)]
    with pytest.raises(Refused, match="more problems follow the first 200") as refusal:
        contract("flood", [{"name": "Flood", "fields": fields}])
    assert len(refusal.value.problems) == 201


def chain(length):
    link = [{"name": side, "type": "record<R{}>"} for side in ("left", "right")]
    records = [
        {"name": f"R{n}", "fields": [{**field, "type": field["type"].format(n + 1)} for field in link]}
        for n in range(length)
    ]
    return contract("chain", [*records, {"name": f"R{length}", "fields": [{"name": "end", "type": "bool"}]}])


def test_records_nest_only_so_deep():
    assert len(chain(32).records) == 33
    with pytest.raises(Refused, match="limit of 32 levels"):
        chain(3000)


def test_a_short_file_cannot_describe_millions_of_fields():
    wide = {"name": "Wide", "fields": [{"name": f"f{n}", "type": "bool"} for n in range(1000)]}
    with pytest.raises(Refused, match="limit of 100,000"):
        contract("wide", [wide], [{"name": f"P{n}", "source": "Wide"} for n in range(1000)])


def test_a_decimal_that_csharp_cannot_hold_is_a_warning():
    _, [warning] = read_contract(read_document("o.yaml", edited(ORDERS, "precision: 18", "precision: 29")))
    assert (warning.code, warning.line) == ("decimal_too_wide", 9)


def version_of(text):
    return read_contract(read_document("o.yaml", text))[0].versions[0]


def test_the_stored_version_is_the_document_and_reads_back_the_same():
    version = version_of(ORDERS + "metadata: {status: STABLE}\n")
    assert json.loads(version.content) == read_document("o.yaml", ORDERS).data
    assert platform_of(version) == read(ORDERS)


def test_the_id_is_the_same_in_every_release_and_for_every_spelling():
    respelled = edited(
        ORDERS, "uuid}", "uuid, nullable: false}", "[total,", "[{name: total},", "<Line>", "< Line >"
    )
    assert version_of(respelled).global_id == version_of(ORDERS).global_id == 922140671


@pytest.mark.parametrize(
    ("kind", "text", "mistakes"),
    [
        (
            platform,
            ORDERS,
            [("uuid", "uid"), ("readOnly: true", "readOnly: false"), ("from", "form"), ("1.2.0", "v1")],
        ),
        (pin, PIN, [("major: 1", "major: one"), ("consumer", "customer")]),
    ],
    ids=["platform", "pin"],
)
def test_the_schema_for_editors_agrees_with_the_reader(kind, text, mistakes):
    schema = kind.json_schema()
    assert jsonschema_rs.meta.is_valid(schema) and "2020-12" in schema["$schema"]
    assert jsonschema_rs.is_valid(schema, read_document("a.yaml", text).data)
    for mistake in mistakes:
        assert not jsonschema_rs.is_valid(schema, read_document("a.yaml", edited(text, *mistake)).data)
