import ast
import datetime
import json
import os
import subprocess
import sys
import uuid
from decimal import Decimal

import httpx
import pyarrow as pa
import pydantic
import pytest

from tests.support import platform as samples
from tests.support.platform import AWKWARD, AWKWARD_ROW, EVERY_TYPE, FULL_ROW, SCALAR_VALUES, SPARSE_ROW, load

# The garbage of earlier tests may be collected during these, and says nothing about generated code.
pytestmark = pytest.mark.filterwarnings("error", "default::pytest.PytestUnraisableExceptionWarning")

ARROW = {
    "string": (pa.large_utf8(), SCALAR_VALUES["string"]),
    "int32": (pa.int32(), -2147483648),
    "int64": (pa.int64(), 9223372036854775807),
    "float32": (pa.float32(), 0.5),
    "float64": (pa.float64(), 0.30000000000000004),
    "bool": (pa.bool_(), True),
    "timestamp": (pa.timestamp("us", "UTC"), datetime.datetime(2026, 3, 1, 4, 0, 0, 123456, datetime.UTC)),
    "date": (pa.date32(), datetime.date(2024, 2, 29)),
    "time": (pa.time64("us"), datetime.time(23, 59, 59)),
    "bytes": (pa.large_binary(), b"\xfb\xff\x00\xff"),
    "decimal": (pa.decimal128(28, 9), Decimal("-9999999999999999999.999999999")),
    "uuid": (pa.large_utf8(), samples.UUID),
    "json": (pa.large_utf8(), '{"id":9007199254740993,"tags":["ü",null,1.5]}'),
}


@pytest.fixture(scope="module")
def every(tmp_path_factory):
    return load(EVERY_TYPE, "python", tmp_path_factory.mktemp("every"))


@pytest.fixture
def provider():
    with samples.running_provider() as server:
        yield server


def test_every_type_goes_from_a_provider_to_arrow(every, provider, tmp_path):
    provider.reply = [FULL_ROW, SPARSE_ROW]
    with every.EveryTypeClient(provider.url) as client:
        table = client.all_arrow()
    table.validate(full=True)
    full, sparse = table.to_pylist()
    for name, (type_, value) in ARROW.items():
        assert table.schema.field(f"a_{name}") == pa.field(f"a_{name}", type_, nullable=False)
        assert table.schema.field(f"maybe_{name}") == pa.field(f"maybe_{name}", type_)
        assert table[f"deep_{name}"].type == pa.list_(pa.map_(pa.utf8(), pa.list_(type_)))
        assert table["inner"].type.field(f"a_{name}").type == type_
        assert full[f"a_{name}"] == full[f"maybe_{name}"] == full["inner"][f"a_{name}"] == value
        assert full[f"deep_{name}"] == [[("k", [value])]]
        assert sparse[f"maybe_{name}"] is None
    assert full["inners"] == [("k", [full["inner"]])]
    assert (full["small"], full["whole"]) == (Decimal("1E-9"), [("k", Decimal("9" * 28))])
    assert (sparse["a_int64"], sparse["a_json"], sparse["inner"]) == (-(2**63), "null", None)
    assert table.schema == load(EVERY_TYPE, "arrow", tmp_path).SCHEMAS["All"]
    assert provider.calls == [("/projections/All", {})]


def test_models_hold_pythons_own_types_and_write_the_wire_form_back(every, provider):
    provider.reply = [FULL_ROW, SPARSE_ROW]
    with every.EveryTypeClient(provider.url) as client:
        rows = client.all()
    assert (rows[0].a_uuid, rows[0].a_json) == (uuid.UUID(samples.UUID), SCALAR_VALUES["json"])
    assert [json.loads(row.model_dump_json()) for row in rows] == provider.reply
    assert every.All.model_validate(FULL_ROW) == rows[0] == every.All(**rows[0].model_dump())


def test_parameters_travel_in_wire_form_without_those_left_out(every, provider):
    provider.reply = sent = FULL_ROW["inner"] | {"a_json": None}
    with every.EveryTypeClient(provider.url + "/v1/", headers={"X-Team": "billing"}) as client:
        row = client.echo(**dict(every.Inner.model_validate(sent)))
        assert client.echo_arrow(**dict(row), like=every.Inner(**sent)).num_rows == 1
    assert provider.calls == [("/v1/projections/Echo", sent), ("/v1/projections/Echo", sent | {"like": sent})]
    assert provider.headers["X-Team"] == "billing"


def test_no_rows_is_an_empty_table_and_a_failed_call_raises(every, provider):
    with every.EveryTypeClient(provider.url) as client:
        assert client.all_arrow().shape == (0, len(FULL_ROW))
        provider.status = 503
        with pytest.raises(httpx.HTTPStatusError):
            client.all()
        provider.status, provider.reply = 200, [FULL_ROW | {"a_decimal": 1.5}]
        with pytest.raises(pydantic.ValidationError, match="a_decimal"):
            client.all()


def test_the_widest_decimal_loses_no_digit(tmp_path):
    field = {"name": "n", "type": "decimal", "precision": 38, "scale": 10}
    wide = load(samples.contract("wide", [{"name": "Wide", "fields": [field]}]), "python", tmp_path)
    digits = "1234567890123456789012345678.0123456789"
    rows = [wide.Wide(n=digits), wide.Wide(n=Decimal(digits)), wide.Wide(n=digits + "0" * 60)]
    assert [str(n) for n in wide.to_arrow(rows, wide.Wide)["n"].to_pylist()] == [digits] * 3
    round_numbers = [wide.Wide(n=n) for n in ("1" + "0" * 27, "0.00", "-0")]
    assert wide.to_arrow(round_numbers, wide.Wide)["n"].to_pylist() == [10**27, 0, 0]
    with pytest.raises(pydantic.ValidationError):
        wide.Wide(n=Decimal(digits + "1"))


def test_awkward_names_keep_their_values(provider, tmp_path):
    module = load(AWKWARD, "python", tmp_path)
    provider.reply = [AWKWARD_ROW]
    with module.AwkwardClient2(provider.url) as client:
        [row] = client.close2()
        [in_arrow] = client.close2_arrow(**dict(row)).to_pylist()
        provider.reply = [samples.HOLDER_ROW]
        assert client.import__arrow().to_pylist() == provider.reply
    assert row.model_dump(exclude_none=True) == provider.calls[1][1] == AWKWARD_ROW
    assert {name: in_arrow[name] for name in AWKWARD_ROW} == AWKWARD_ROW
    for attribute, name in {"orderId": "orderId", "order_id": "order_id", "from_": "from"}.items():
        assert getattr(row, attribute) == AWKWARD_ROW[name]
    assert module.to_arrow([module.class_(class2="x")], module.class_).to_pylist() == [{"class": "x"}]
    assert {module.Field.__name__, module.Client.__name__, module.Decimal.__name__} == {
        "Field",
        "Client",
        "Decimal",
    }


def test_awkward_text_stays_text(tmp_path):
    source = samples.write_code(AWKWARD, "python", tmp_path / "awkward.py").read_text()
    [names] = [node for node in ast.parse(source).body if getattr(node, "name", "") == "Names"]
    assert ast.get_docstring(names).split() == samples.AWKWARD_TEXT.split()
    metadata = load(AWKWARD, "arrow", tmp_path).SCHEMAS["Names"].field("last").metadata
    assert metadata == {b"semanticType": samples.AWKWARD_TEXT.encode()}


def test_the_generated_modules_pass_strict_mypy(tmp_path):
    plain = samples.contract("plain", [{"name": "Plain", "fields": [{"name": "a", "type": "string"}]}])
    files = [
        samples.write_code(platform, target, tmp_path / f"{target}{n}.py").name
        for n, platform in enumerate([EVERY_TYPE, AWKWARD, plain])
        for target in ("python", "arrow")
    ]
    for tool in (
        ["mypy", "--strict", f"--cache-dir={os.devnull}"],
        ["ruff", "check", "--isolated", "--select=F"],
    ):
        run = subprocess.run(
            [sys.executable, "-m", *tool, *files], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize(
    ("no_proxy", "options", "is_direct"),
    [
        ("fd00::/8", {}, False),
        ("fd00::/8, 127.0.0.0/8", {}, True),
        ("fd00::/8,http://127.0.0.1", {}, True),
        ("127.0.0.1:{port}", {}, True),
        ("127.0.0.1:1", {}, False),
        ("a,*", {}, True),
        ("fd00::/8", {"trust_env": False}, True),
        ("fd00::/8", {"transport": httpx.HTTPTransport()}, True),
    ],
)
def test_the_client_obeys_the_proxy_variables(every, provider, monkeypatch, no_proxy, options, is_direct):
    with samples.running_provider() as proxy:
        provider.reply = proxy.reply = []
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", no_proxy.format(port=httpx.URL(provider.url).port))
        with every.EveryTypeClient(provider.url, **options) as client:
            client.all()
    assert (len(provider.calls), len(proxy.calls)) == (is_direct, not is_direct)
