"""Whatever a registry keeps of a Protobuf schema makes a new version, and a reprint does not."""

import pytest

from tests.support.contracts import PATH, contract, version
from tests.support.harness import on_sqlite
from tests.support.protobuf_edits import EDITS, money
from tests.support.publishing import proto, steps, unsupported
from trueup.destinations.registries.meanings import meaning_of_text


def own(body):
    return meaning_of_text("PROTOBUF", money(body), {})


def test_each_edit_has_a_meaning_of_its_own():
    assert len(set(map(own, EDITS))) == len(EDITS)


@pytest.mark.parametrize(
    ("written", "reprinted"),
    [
        ("", ' [json_name = "unitName"]'),
        (' [(confluent.field_meta).tags = "PII"]', ' [(confluent.field_meta) = {\n tags: [\n"PII"\n]\n}]'),
    ],
)
def test_a_reprint_has_the_same_meaning(written, reprinted):
    message = "message Money { string unit_name = 1%s; }"
    assert own(message % written) == own(message % reprinted)


@on_sqlite
def test_each_edit_to_an_import_is_published(live, registry):
    declared = proto(*[""] * len(EDITS))
    declared[PATH] |= {"compatibility": "NONE"}
    declared |= {f"contracts/v{n}/common/money.proto": money(body) for n, body in enumerate(EDITS, 1)}
    assert steps(live.ship(declared))
    assert [each["schema"] for each in registry.live("common/money.proto")] == list(map(money, EDITS))
    assert (len(registry.live("shop:orders")), steps(live.round(full=True))) == (len(EDITS), [])


@on_sqlite
def test_a_tag_in_a_comment_is_published_though_the_comment_is_dropped(live, registry):
    first, second = (version(name, content=f"v{name}.proto") for name in "12")
    schemas = {
        "contracts/v1.proto": money("message Money { string email = 1; }"),
        "contracts/v2.proto": money("message Money { string email = 1; // @tag:PII\n}"),
    }
    live.ship({PATH: contract(first, artifactType="PROTOBUF")} | schemas)
    assert steps(live.ship({PATH: contract(first, second, artifactType="PROTOBUF")})) == [
        "set its field tags"
    ]
    assert list(registry.live("shop:orders")[-1]["metadata"]["tags"].values()) == [["PII"]]


@on_sqlite
@pytest.mark.parametrize("flavour", ["karapace"])
def test_an_edit_that_the_server_drops_is_told_and_is_not_sent_again(live, registry):
    entries = [version(name, content=f"v{name}.proto") for name in "12"]
    schemas = {"contracts/v1.proto": money(EDITS[-2]), "contracts/v2.proto": money(EDITS[-1])}
    report = live.ship({PATH: contract(*entries, artifactType="PROTOBUF")} | schemas)
    assert unsupported(report) == ["what is new in version 2"]
    registry.calls.clear()
    assert steps(live.round(full=True)) == registry.writes == []
