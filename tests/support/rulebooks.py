"""Small contracts with rules, as files and as rulebooks."""

import base64
import json
import os

from trueup.contracts.definition import read_contract
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.documents.reading import read_document

OPEN = {"type": "object"}


def rule(name, expr=None, kind="CONDITION", type="CEL", mode="WRITE", **more):
    return {
        "name": name,
        "kind": kind,
        "type": type,
        "mode": mode,
        **({"expr": expr} if expr else {}),
        **more,
    }


def transform(name, expr, type="CEL", mode="WRITE", **more):
    return rule(name, expr, "TRANSFORM", type, mode, **more)


def encrypt(mode="WRITEREAD", **more):
    return transform("seal", None, "ENCRYPT", mode, tags=["PII"], params={"encrypt.kek.name": "pii"}, **more)


def ruleset(rules):
    migrating = [each for each in rules if each["mode"].endswith("GRADE")]
    return {"domainRules": [each for each in rules if each not in migrating], "migrationRules": migrating}


def record(name="Person", /, **fields):
    """An Avro record. A field is its type, or a dict with the rest of its definition under `type`."""
    defined = [
        {"name": key, **(it.definition if isinstance(it, field) else {"type": it})}
        for key, it in fields.items()
    ]
    return {"type": "record", "name": name, "namespace": "t", "fields": defined}


class field:
    def __init__(self, type, **more):
        self.definition = {"type": type, **more}


def pii(type="string", **more):
    return field(type, tags=["PII"], **more)


def contract_files(name, type, *versions, rules=(), **more):
    """A version is a schema, or a schema and its rules. Versions are named 1, 2, ..., each its own group."""
    files, entries = {}, []
    for number, version in enumerate(versions, 1):
        schema, own = version if isinstance(version, tuple) else (version, ())
        path = f"{name}-{number}.{ {'AVRO': 'avsc', 'JSON': 'schema.json', 'PROTOBUF': 'proto'}[type] }"
        files[path] = schema if isinstance(schema, str) else json.dumps(schema)
        entries.append({"version": str(number), "content": path, "ruleset": ruleset(own)})
    document = {"kind": "Contract", "groupId": "shop", "artifactId": name, "artifactType": type}
    document |= {"compatibility": "NONE", "ruleset": ruleset(rules), "versions": entries, **more}
    return {**files, f"{name}.yaml": json.dumps(document, indent=1)}


def rulebook(type, *versions, rules=(), global_rules=(), keys=None, **more):
    files = contract_files("c", type, *versions, rules=rules, **more)
    contract, *_ = read_contract(read_document("c.yaml", files["c.yaml"]), lambda path: files[path].encode())
    return Rulebook(contract, RuleSetShape.model_validate(ruleset(global_rules)).stored(), Keyring(keys))


def edition(*rules, schema=OPEN, type=None, **more):
    type = type or ("PROTOBUF" if isinstance(schema, str) else "AVRO" if "fields" in schema else "JSON")
    book = rulebook(type, schema, rules=rules, **more)
    return book.edition(book.contract.latest)


def add_key(folder, name="pii"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(base64.b64encode(os.urandom(32)).decode() + "\n")
    return folder
