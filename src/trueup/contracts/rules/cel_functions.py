"""The tests on text that Confluent's clients add to CEL, so that one rule runs in theirs and in ours."""

from collections.abc import Callable
from functools import cache

from cel_expr_python import cel

_JSON_SCHEMA_FORMATS = {
    "isEmail": "email",
    "isHostname": "hostname",
    "isIpv4": "ipv4",
    "isIpv6": "ipv6",
    "isUri": "uri",
    "isUriRef": "uri-reference",
    "isUuid": "uuid",
}


@cache
def _test_for(format_name: str) -> Callable[[str], bool]:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator({"format": format_name}, validate_formats=True).is_valid


def _declare(name: str, format_name: str) -> cel.FunctionDecl:
    def test(text: str) -> bool:
        return _test_for(format_name)(text)

    overloads = [
        cel.Overload(f"{name}_{style}", cel.Type.BOOL, [cel.Type.STRING], style == "method", test)
        for style in ("method", "function")
    ]
    return cel.FunctionDecl(name, overloads)


FORMAT_TESTS = [_declare(name, format_name) for name, format_name in _JSON_SCHEMA_FORMATS.items()]
