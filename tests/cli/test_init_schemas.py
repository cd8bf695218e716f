"""`trueup init --schemas`."""

import shutil

import pytest

from tests.support import contracts
from tests.support.contracts import avro, optional
from tests.support.repos import write_files
from trueup.documents.reading import read_document

OPEN = {"type": "object", "properties": {"id": {"type": "string"}, "at": {"$ref": "place.json"}}}
CLOSED = {"type": "object", "properties": {"id": {"type": "string"}}, "additionalProperties": False}
SCHEMAS = {
    "shop/order.avsc": avro({"name": "total", "type": "Money"}),
    "shop/order.proto": 'syntax = "proto3";\nmessage Order { int64 id = 1; }',
    "common/money.avsc": {"type": "record", "name": "Money", "fields": [optional("cents")]},
    "web/v1/click.schema.json": OPEN,
    "web/v1/place.json": CLOSED,
    "web/types.json": {"$defs": {"id": {"type": "string"}}},
    "web/example.json": {"type": "click", "id": "1"},
    "Größe 100%.yaml": CLOSED,
    "1.10.json": avro(),
    "ring/a.json": CLOSED | {"properties": {"b": {"$ref": "b.json"}}},
    "ring/b.json": CLOSED | {"properties": {"a": {"$ref": "a.json"}}},
    "._order.avsc": b"\0\5",
}


def written(folder):
    documents = (read_document(path.name, path.read_bytes()).data for path in folder.rglob("*.contract.yaml"))
    return {
        f"{each['groupId']}/{each['artifactId']}": (each["artifactType"], each.get("compatibilityPolicy"))
        for each in documents
    }


def test_each_message_gets_a_contract_that_validates_and_can_grow(cli, tmp_path):
    write_files(tmp_path / "schemas", SCHEMAS)
    ran = cli("init", "--schemas", "schemas")
    assert ran.code == 0 and "schemas/common/money.avsc" in ran.out
    assert written(tmp_path) == {
        "shop/order": ("AVRO", None),
        "shop/order-protobuf": ("PROTOBUF", None),
        "web.v1/click": ("JSON", "LENIENT"),
        "default/Gr-e-100": ("JSON", None),
        "default/1.10": ("AVRO", None),
        "ring/a": ("JSON", None),
        "ring/b": ("JSON", None),
    }
    assert cli("validate", ".").code == cli("sync", ".").code == 0
    grown = OPEN | {"properties": OPEN["properties"] | {"page": {"type": "string"}}}
    write_files(tmp_path, {"schemas/web/v1/click.schema.json": grown})
    assert "1 updated" in cli("sync", ".").out


def test_a_second_run_adds_only_what_is_new(cli, tmp_path):
    mine = tmp_path / "contracts/order.contract.yaml"
    write_files(tmp_path, {"schemas/order.avsc": avro(), "schemas/broken.avsc": "{", mine: "# Mine\n"})
    ran = cli("init", "--schemas", "schemas")
    assert ran.code == 3 and "schemas/broken.avsc:1" in ran.err and mine.read_text() == "# Mine\n"
    mine.unlink()
    write_files(tmp_path, {"schemas/broken.avsc": avro()})
    assert cli("init", "--schemas", "schemas").code == 0
    assert written(tmp_path).keys() == {"default/order-avro", "default/broken"}


def test_a_part_gets_one_when_it_is_named(cli, tmp_path):
    write_files(tmp_path / "repo/schemas", SCHEMAS)
    assert cli("init", "repo", "--schemas", "repo/schemas/common/money.avsc").code == 0
    assert written(tmp_path).keys() == {"default/money"} and cli("validate", "repo").code == 0


@pytest.mark.parametrize(("folder", "words"), [("repo", "must be inside"), (".", "there is no Avro")])
def test_a_folder_that_will_not_do(cli, tmp_path, folder, words):
    write_files(tmp_path, {"schemas/notes.txt": "", "repo/README.md": ""})
    ran = cli("init", folder, "--schemas", "schemas")
    assert ran.code == 4 and words in ran.err


@pytest.mark.parametrize("format", ["avro", "jsonschema", "proto"])
def test_public_schemas(cli, tmp_path, corpus, format):
    shutil.copytree(corpus / format, tmp_path / "schemas")
    cli("init", "--schemas", "schemas")
    assert len(written(tmp_path)) > 5 and cli("validate", ".").code == 0


def test_a_repository_with_contracts_gets_no_sample_of_one(cli, tmp_path):
    write_files(tmp_path / "ours", contracts.files("1"))
    before = set((tmp_path / "ours/contracts").rglob("*"))

    assert [cli(command, "ours").code for command in ("init", "validate")] == [0, 0]
    assert set((tmp_path / "ours/contracts").rglob("*")) == before
