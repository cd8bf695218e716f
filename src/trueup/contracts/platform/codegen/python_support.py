"""The parts of a generated Python module that are the same for every contract.

Each name here starts with `_`, which no record's and no attribute's does, so none of them can be shadowed.
"""

from trueup.contracts.platform.types import FLOAT32_MAX, Type

MODEL = '''\
class _Model(pydantic.BaseModel):
    """Unknown fields are ignored, because a MINOR version of the contract may add some."""

    model_config = pydantic.ConfigDict(
        strict=True,
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        protected_namespaces=(),
    )'''

FROM_TEXT = '''\
def _from_text(parse: typing.Callable[[str], object], pattern: str) -> pydantic.BeforeValidator:
    """Reads a type that travels as text. A value that is not text must have the type already."""
    matches = re.compile(pattern).fullmatch

    def read(value: object) -> object:
        if isinstance(value, decimal.Decimal):
            value = format(value, "f")  # to hold it to its digits, too
        if not isinstance(value, str):
            return value
        if not matches(value):
            raise ValueError(f"the text does not match {pattern}")
        return parse(value)

    return pydantic.BeforeValidator(read)'''

FOR_ARROW = '''\
def _in_arrow_as(spell: typing.Callable[[typing.Any], str]) -> pydantic.WrapSerializer:
    """For a type that Arrow holds as text."""
    return pydantic.WrapSerializer(
        lambda value, as_usual, info: spell(value) if info.context == "arrow" else as_usual(value)
    )'''

WRITE_DECIMAL = """\
def _write_decimal(value: decimal.Decimal, info: pydantic.SerializationInfo) -> typing.Any:
    if info.context == "arrow":  # which counts zeros at the end as digits
        return value.normalize(decimal.Context(prec=38))
    return format(value, "f") if info.mode == "json" else value"""

HELPERS = {"_from_text": FROM_TEXT, "_in_arrow_as": FOR_ARROW, "_write_decimal": WRITE_DECIMAL}

PROXY = '''\
def _proxy_for(url: httpx.URL) -> str | None:
    """By the proxy variables. httpx would read them itself, but raises on an IPv6 range in `NO_PROXY`."""
    from contextlib import suppress
    from ipaddress import ip_address, ip_network
    from urllib.request import getproxies

    proxies = getproxies()
    for entry in proxies.get("no", "").lower().replace(",", " ").split():
        scheme, _, place = entry.rstrip("/").rpartition("://")
        if scheme not in ("", "all", url.scheme):
            continue
        with suppress(ValueError):
            if ip_address(url.host) in ip_network(place, strict=False):
                return None
        name = place.removesuffix(f":{url.port}").strip("[]").removeprefix("*")
        if place == "*" or url.host == name or url.host.endswith("." + name.lstrip(".")):
            return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy'''

CLIENT = '''\
def __init__(self, base_url: str, **options: typing.Any) -> None:
    """`options` are those of `httpx.Client`, such as `headers`, `auth` and `timeout`."""
    if options.get("trust_env", True) and not options.get("transport"):
        if options.get("verify", True) is True:
            options["verify"] = httpx.create_ssl_context()  # which still obeys `SSL_CERT_FILE`
        options |= {"trust_env": False, "proxy": options.get("proxy") or _proxy_for(httpx.URL(base_url))}
    self._http = httpx.Client(base_url=base_url, **{"timeout": 30.0, **options})

def __enter__(self) -> typing.Self:
    return self

def __exit__(self, *_error: object) -> None:
    self.close()

def close(self) -> None:
    self._http.close()'''

CALL = """\
def _call(self, path: str, parameters: _Model, reply: pydantic.TypeAdapter[_Reply]) -> _Reply:
    optional = {name for name, field in type(parameters).model_fields.items() if not field.is_required()}
    unset = {name for name in optional if getattr(parameters, name) is None}
    response = self._http.post(path, json=parameters.model_dump(mode="json", exclude=unset))
    response.raise_for_status()
    return reply.validate_json(response.content, by_name=False)"""

TO_ARROW = '''\
def to_arrow(rows: typing.Iterable[_Row], model: type[_Row]) -> pa.Table:
    """Rows of one record or projection, as a table with the contract's Arrow types."""
    {import_}

    schema = _arrow_schemas()[model.model_config.get("title") or model.__name__]
    return pa.Table.from_pylist([row.model_dump(context="arrow") for row in rows], schema)'''

# By leaf: the Python type, the function that reads its text, and anything else that it is annotated with.
_TEXT_TYPES = {
    "timestamp": ("pydantic.AwareDatetime", "datetime.datetime.fromisoformat", []),
    "date": ("datetime.date", "datetime.date.fromisoformat", []),
    "time": ("datetime.time", "datetime.time.fromisoformat", []),
    "bytes": (
        "bytes",
        "lambda text: base64.b64decode(text, validate=True)",
        # pydantic's own base64 is the URL-safe kind.
        ['pydantic.PlainSerializer(lambda value: base64.b64encode(value).decode(), when_used="json")'],
    ),
    "decimal": ("decimal.Decimal", "decimal.Decimal", ["pydantic.PlainSerializer(_write_decimal)"]),
    "uuid": ("uuid.UUID", "uuid.UUID", ["_in_arrow_as(str)"]),
}
_BOUNDED_TYPES = {
    "int32": "int, pydantic.Field(ge=-(2**31), lt=2**31)",
    "int64": "int, pydantic.Field(ge=-(2**63), lt=2**63)",
    "float32": f"float, pydantic.Field(ge=-{FLOAT32_MAX}, le={FLOAT32_MAX})",
}
_JSON_TEXT = 'lambda value: json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))'


def alias(type_: Type) -> list[str]:
    """The lines that define the type table's name for a scalar leaf; none if Python has it built in."""
    name = type_.leaf_cell("python")
    if type_.leaf in _BOUNDED_TYPES:
        return [f"{name} = typing.Annotated[{_BOUNDED_TYPES[type_.leaf]}]"]
    if type_.leaf in _TEXT_TYPES:
        native, parse, rest = _TEXT_TYPES[type_.leaf]
        reader = [f"{parse},", f'r"{type_.leaf_schema()["pattern"]}",']
        one_line = f"_from_text({' '.join(reader)[:-1]}),"
        lines = (
            [one_line] if len(one_line) < 100 else ["_from_text(", *(f"    {line}" for line in reader), "),"]
        )
        parts = [f"{native},", *lines, *(f"{annotation}," for annotation in rest)]
    elif type_.leaf == "json":
        parts = ["pydantic.JsonValue,", f"_in_arrow_as({_JSON_TEXT}),"]
    else:
        return []
    return [f"{name} = typing.Annotated[", *(f"    {part}" for part in parts), "]"]
