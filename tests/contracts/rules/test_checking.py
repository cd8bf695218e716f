import subprocess
import sys

import pytest

from tests.support.rulebooks import encrypt, rule, ruleset, transform
from trueup.contracts.rules.checking import ruleset_problems
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.documents.problems import spell


def problems(written, tags=("PII",)):
    found = ruleset_problems(RuleSetShape.model_validate(written).stored(), tags)
    return [(spell(at), message) for at, message in found]


@pytest.mark.parametrize(
    "written",
    [
        rule("r", "message.age >= 0 && age < 150"),
        rule("r", "size(message.items) > 0.5"),
        rule("r", "message.email.isEmail() && math.abs(n) < 3"),
        rule("r", "math.greatest(a, b) > 0 && base64.encode(c) != strings.quote(d)"),
        transform("r", "name == 'a;b' ; value.upperAscii()", "CEL_FIELD"),
        transform("r", "$merge([$, {'a': 1}])", "JSONATA", "UPGRADE"),
        rule("r", disabled=True),
        encrypt(),
    ],
)
def test_sound_rules_have_no_problems(written):
    assert problems(ruleset([written])) == []


@pytest.mark.parametrize(
    ("written", "where", "words"),
    [
        (rule("r", "true", type="cel"), "type", "did you mean `CEL`"),
        (rule("r", "  "), "expr", "needs an `expr`"),
        (rule("r", "a >"), "expr", "line 1, column 4"),
        (rule("r", "a \"'_?_:_'\""), "expr", "Syntax error"),
        (rule("r", "a > 0 ; b.shout()"), "expr", "no function `shout`"),
        (rule("r", "1 + 'a' == 2"), "expr", "no matching overload"),
        (rule("r", "a +", type="JSONATA"), "expr", "S0207"),
        (rule("r", "true" + " " * 20_000), "expr", "limit of 20,000"),
        (rule("r", "true", params={"targetField": "a"}), "params.targetField", "only a CEL_FIELD TRANSFORM"),
        (encrypt() | {"kind": "CONDITION"}, "kind", "is a TRANSFORM"),
        (encrypt() | {"params": {}}, "params", "encrypt.kek.name"),
        (encrypt() | {"params": {"encrypt.kek.name": "../k"}}, "params.encrypt.kek.name", "letters"),
        (encrypt() | {"tags": ["PIII"]}, "tags", "did you mean `PII`"),
        (encrypt() | {"tags": []}, "tags", "needs `tags`"),
    ],
)
def test_a_fault_is_located_and_explained(written, where, words):
    [(location, message)] = problems({"domainRules": [written]})
    assert location == f"domainRules[0].{where}"
    assert words in message


def test_names_are_unique_across_both_lists_and_modes_fit_their_list():
    found = problems(
        {"domainRules": [rule("r", "true", mode="UPGRADE")], "migrationRules": [rule("r", "true")]}
    )
    assert [at for at, _ in found] == [
        "domainRules[0].mode",
        "migrationRules[0].name",
        "migrationRules[0].mode",
    ]


def test_params_become_text_and_tags_a_set():
    written = rule("r", "true", params={"n": 3, "b": True}, tags=["A", "B", "A"])
    [stored] = RuleSetShape.model_validate(ruleset([written])).stored().as_json()["domainRules"]
    assert stored == written | {"params": {"n": "3", "b": "true"}, "tags": ["A", "B"], "disabled": False}


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("trueup.contracts.rules.checking", "pydantic cel_expr_python jsonatapy"),
        ("trueup.serdes", "sqlalchemy fastapi confluent_kafka"),
    ],
)
def test_importing_stays_light(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) & {module, *absent.split()} == {module}


@pytest.mark.parametrize(("expr", "loads"), [("size(name) > 0", False), ("name.trim() != ''", True)])
def test_the_extensions_of_cel_are_loaded_only_to_check_a_rule_that_calls_one(expr, loads):
    code = (
        "import sys; from trueup.contracts.rules.cel_compiling import check_guarded; "
        "check_guarded(sys.argv[1]); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code, expr], capture_output=True, text=True, check=True)
    assert ("ext_strings" in loaded.stdout) is loads
