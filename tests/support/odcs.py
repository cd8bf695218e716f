"""Small ODCS files, and what reading one declares."""

import csv

import msgspec
import yaml

from trueup.contracts.odcs.elements import read_objects
from trueup.contracts.odcs.nodes import Node
from trueup.contracts.odcs.places import Place
from trueup.contracts.odcs.suites import derive_suites
from trueup.documents.reading import read_document
from trueup.planning.kinds import odcs
from trueup.planning.manifest import Manifest
from trueup.planning.model import Context
from trueup.suites.connections import connection_named


def contract(*properties, table=None, **fields):
    """A contract with one object, `orders`. A property given as YAML text is parsed."""
    columns = [flow(each) if isinstance(each, str) else each for each in properties]
    schema = [{"name": "orders", "properties": columns, **(table or {})}]
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "shop", "version": "1.0.0"}
    return head | {"status": "active", "schema": schema} | fields


def flow(text):
    return read_document("part.yaml", "{" + text + "}").data


def text_of(data):
    return yaml.dump(data, sort_keys=False, Dumper=_WithoutAliases)


class _WithoutAliases(yaml.CSafeDumper):
    def ignore_aliases(self, _data):
        return True


def derive(data, connection_type="generic", target=None):
    """The first object's checks by name, as plain data, and the messages about what is not checked."""
    root = Node(data)
    place = Place(connection_named("default", "dev", connection_type), target or {})
    suites, notes = derive_suites("shop", root, read_objects(root)[0], place)
    checks = [msgspec.to_builtins(found.check) for found in suites[0].checks]
    assert len({check["name"] for check in checks}) == len(checks)
    return {check["name"]: check for check in checks}, [note.message for note in notes]


def read(source, connection_type="generic"):
    """The kind's reading of a file's text or data."""
    connections = {("default", "dev"): connection_named("default", "dev", connection_type)}
    document = read_document("shop.odcs.yaml", text_of(source) if isinstance(source, dict) else source)
    return odcs.read(document, Context("dev", Manifest(), connections, lambda _path: None))


def public_files(corpus, valid):
    """Those that pass, or fail, the official schema of their version. A repeated key is refused earlier."""
    with open(corpus / "SOURCES.tsv", newline="") as listing:
        rows = [row for row in csv.DictReader(listing, delimiter="\t") if row["file"].startswith("odcs/")]
    files = [corpus / row["file"] for row in rows if (row["valid_odcs"] == "yes") == valid]
    assert len(files) > 40
    return [file for file in files if "duplicate-key" not in file.name]


def mutate(data, chance, names=()):
    """Replace, remove or add one value, anywhere in `data`. Gives the key that was hit."""
    places, pending = [], [data]
    while pending:
        parent = pending.pop()
        for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
            places.append((parent, key))
            if isinstance(value, dict | list):
                pending.append(value)
    parent, key = chance.choice(places)
    values = [
        None,
        True,
        False,
        0,
        -1,
        2.5,
        1e308,
        10**400,
        "",
        "x",
        "${X}",
        "é" * 600,
        [],
        [None],
        [[1]],
        [1, "a"],
    ]
    value = chance.choice([*values, {}, {"1": {}}, [{}], {"name": 1}])
    action = chance.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.4 and names and isinstance(parent, dict):
        parent[key := chance.choice(names)] = value
    else:
        parent[key] = value
    return key
