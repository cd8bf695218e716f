"""Platform contracts that try everything, values for them, and a provider on loopback."""

import importlib.util
import json
import keyword
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import BaseModel

from trueup.contracts.platform.codegen import generate
from trueup.contracts.platform.document import read_platform
from trueup.documents.reading import document_from, read_document

ORDERS = """\
kind: PlatformContract
name: orders
schemaVersion: 1.2.0
records:
  - name: Order
    primaryKey: [id]
    fields:
      - {name: id, type: uuid}
      - {name: total, type: decimal, precision: 18, scale: 2}
      - {name: note, type: string, nullable: true}
      - {name: lines, type: "array<record<Line>>"}
  - name: Line
    fields: [{name: sku, type: string}]
projections:
  - name: ByCustomer
    source: Order
    cardinality: many
    readOnly: true
    fields: [total, {name: orderId, from: id}]
    parameters: [{name: customer, type: int64, required: true}, {name: since, type: date}]
"""
PIN = """\
kind: ConsumerPin
consumer: billing
contract: orders
major: 1
projections: [ByCustomer]
examples:
  ByCustomer:
    - {customer: 9007199254740993, since: 2026-01-01}
"""
UUID = "7d3c2a90-41e6-4b0f-8a55-c19e6d2f3b84"


def edited(text, *replacements):
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def read(text):
    return read_platform(read_document("orders.yaml", text))


def contract(name, records, projections=(), **more):
    data = {"kind": "PlatformContract", "name": name, "schemaVersion": "1.0.0", "records": records}
    return read_platform(document_from({**data, "projections": list(projections), **more}))


# Each is spelled as every target writes it back.
SCALAR_VALUES = {
    "string": 'Grüße "🙂"\n\\',
    "int32": -(2**31),
    "int64": 2**63 - 1,
    "float32": 0.5,
    "float64": 0.1 + 0.2,
    "bool": True,
    "timestamp": "2026-03-01T09:30:00.123456+05:30",
    "date": "2024-02-29",
    "time": "23:59:59",
    "bytes": "+/8A/w==",
    "decimal": "-9999999999999999999.999999999",
    "uuid": UUID,
    "json": {"id": 2**53 + 1, "tags": ["ü", None, 1.5]},
}
_SCALAR_FIELDS = [{"name": f"a_{name}", "type": name} for name in SCALAR_VALUES]
_SCALARS = {f"a_{name}": value for name, value in SCALAR_VALUES.items()}
EVERY_TYPE = contract(
    "every-type",
    [
        {
            "name": "Everything",
            "fields": [
                *_SCALAR_FIELDS,
                *({"name": f"maybe_{name}", "type": name, "nullable": True} for name in SCALAR_VALUES),
                *({"name": f"deep_{n}", "type": f"array<map<string,array<{n}>>>"} for n in SCALAR_VALUES),
                {"name": "small", "type": "decimal", "precision": 9, "scale": 9},
                {
                    "name": "whole",
                    "type": "map<string,decimal>",
                    "precision": 28,
                    "scale": 0,
                    "nullable": True,
                },
                {"name": "inner", "type": "record<Inner>", "nullable": True},
                {"name": "inners", "type": "map<string,array<record<Inner>>>"},
            ],
        },
        {"name": "Inner", "fields": _SCALAR_FIELDS},
    ],
    [
        {"name": "All", "source": "Everything"},
        {
            "name": "Echo",
            "source": "Inner",
            "cardinality": "one",
            "parameters": [
                *({**field, "required": True} for field in _SCALAR_FIELDS),
                {"name": "like", "type": "record<Inner>"},
            ],
        },
    ],
)
FULL_ROW = {
    **_SCALARS,
    **{f"maybe_{name}": value for name, value in SCALAR_VALUES.items()},
    **{f"deep_{name}": [{"k": [value]}] for name, value in SCALAR_VALUES.items()},
    "small": "0.000000001",
    "whole": {"k": "9" * 28},
    "inner": _SCALARS,
    "inners": {"k": [_SCALARS]},
}
SPARSE_ROW = {
    **FULL_ROW,
    **dict.fromkeys([*(f"maybe_{name}" for name in SCALAR_VALUES), "whole", "inner"]),
    **{f"deep_{name}": [] for name in SCALAR_VALUES},
    "a_int64": -(2**63),
    "a_json": None,
    "inners": {},
}

AWKWARD_TEXT = (
    'say "hi" \\ \\N{x} \\u12 """ \'\'\' */ /* // <b>&amp;</summary> {0} $x\n#error no\r\n'
    '\n    assert!(false);\n\n```\npanic!()\n```\n\u2028 a \x85 b \u202e \x1b \U000e0001 🙂\\\n""""'
)
_AWKWARD_TYPES = [
    *("class", "None", "str", "list", "typing", "pydantic", "datetime", "uuid", "pa", "self", "int", "type"),
    *("ValueError", "Decimal", "Field", "BaseModel", "Client", "AwkwardClient", "to_arrow", "annotations"),
    *(
        "Option",
        "Result",
        "Vec",
        "String",
        "Self",
        "Some",
        "Ok",
        "Box",
        "BTreeMap",
        "Serialize",
        "Error",
        "wire",
    ),
    *("Task", "Type", "System", "Guid", "DateOnly", "JsonElement", "CancellationToken", "ToString", "Object"),
    *("DecimalText", "DecimalsAsText", "CultureInfo", "Options", "Path", "T", "record", "AwkwardContract"),
    *(
        "order_line",
        "OrderLine",
        "Order_Line",
        "CloseParameters",
        "IClose",
        "ReadClose",
        "Clone",
        "Debug",
        "close",
    ),
]
_AWKWARD_FIELDS = [
    *keyword.kwlist,
    *keyword.softkwlist,
    *(name for name in {*dir(BaseModel), *dir(type(BaseModel))} if not name.startswith("_")),
    *("fn", "type", "struct", "crate", "self", "super", "Self", "gen", "namespace", "event", "params", "cls"),
    *("orderId", "order_id", "OrderId", "order-id", "order id", "orderID", "order_id2", "class_", "Config"),
    *(
        "_id",
        "__init__",
        "_",
        "2fa",
        "@type",
        "größe",
        "名前",
        "価格",
        "\ufb01",
        "fi",
        "a.b",
        'q"\\',
        "\u202e",
        "{0}",
    ),
    *("equals", "toString", "getHashCode", "clone", "equalityContract", "printMembers", "names", "Names"),
    *("float", "bool", "dict", "bytes", "date", "time", "decimal", "model_name", "rows", "_parameters"),
    *_AWKWARD_TYPES,
]
AWKWARD_ROW = {name: n for n, name in enumerate(sorted(set(_AWKWARD_FIELDS)))}
_DESCRIBED = {"description": AWKWARD_TEXT}
_NUMBERED = [{"name": name, "type": "int32"} for name in AWKWARD_ROW]
# These come last, where a field with a default has had its chance to hide a name that they need.
_AFTERWARDS = [
    {"name": "last", "type": "array<map<string,record<Field>>>", "semanticType": AWKWARD_TEXT, **_DESCRIBED},
    *_SCALAR_FIELDS,
]
AWKWARD = contract(
    "awkward",
    [
        {"name": "Names", "fields": [{**f, "nullable": True} for f in _NUMBERED + _AFTERWARDS], **_DESCRIBED},
        *({"name": name, "fields": [{"name": name, "type": "string"}]} for name in _AWKWARD_TYPES),
        {"name": "Holder", "fields": [{"name": name, "type": f"record<{name}>"} for name in _AWKWARD_TYPES]},
    ],
    [
        {"name": "Close", "source": "Names", "parameters": _NUMBERED + _AFTERWARDS, **_DESCRIBED},
        *({"name": name, "source": "Holder"} for name in ("Import", "List", "Dict", "CloseArrow", "Pa")),
    ],
    **_DESCRIBED,
)
HOLDER_ROW = {name: {name: name} for name in _AWKWARD_TYPES}


def write_code(platform, target, path):
    path.write_text(generate(platform, target), encoding="utf-8")
    return path


def load(platform, target, folder):
    """Generate a Python module and import it."""
    name = f"{platform.name.replace('-', '_')}_{target}"
    spec = importlib.util.spec_from_file_location(name, write_code(platform, target, folder / f"{name}.py"))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def running_provider():
    """It answers with `reply` (data, or bytes as they are) and `status`, and keeps its `calls`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            server.headers = self.headers
            body = server.reply if isinstance(server.reply, bytes) else json.dumps(server.reply).encode()
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.calls, server.status, server.reply = (
            f"http://127.0.0.1:{server.server_port}",
            [],
            200,
            [],
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
