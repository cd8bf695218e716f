"""Edits to a Protobuf file that leave its records as they are."""

_FIELD = "message Money { string unit_name = 1%s; }"
_SERVICE = _FIELD % "" + " service S { rpc F(%sMoney) returns (%sMoney); }"

# Each is a step from the one before.
EDITS = [
    _FIELD % "",
    _FIELD % ' [(confluent.field_meta).tags = "PII"]',
    _FIELD % ' [(confluent.field_meta).tags = "SECRET"]',
    _FIELD % ' [(confluent.field_meta).doc = "SECRET"]',
    _FIELD % " [deprecated = true]",
    _FIELD % ' [json_name = "unit"]',
    "message Money { string unit_name = 1; reserved 5; }",
    'message Money { string unit_name = 1; reserved 5; reserved "old"; }',
    'message Money { option (confluent.message_meta).tags = "PII"; string unit_name = 1; }',
    _SERVICE % ("", ""),
    _SERVICE % ("", "stream "),
    _SERVICE % ("stream ", ""),
    _FIELD % "" + " enum E { A = 0; }",
    _FIELD % "" + " enum E { A = 0; reserved 3; }",
]


def money(body):
    imports = 'import "confluent/meta.proto";\n' if "_meta" in body else ""
    return f'syntax = "proto3";\npackage common;\n{imports}{body}\n'
