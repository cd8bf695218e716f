import pytest

from tests.support.rulebooks import OPEN, add_key, contract_files, encrypt, pii, record, rule, transform
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.services.rules import worker
from trueup.workspace.contracts.global_rules import set_global_rules

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

CONTRACT = "/apis/registry/v3/groups/shop/artifacts/c"
EXECUTE, MIGRATE = f"{CONTRACT}/versions/1/contract/execute", f"{CONTRACT}/contract/migrate"


@pytest.fixture
def declare(gitops):
    def declare(*arguments, **more):
        files = contract_files("c", *arguments, **more)
        gitops.sync({f"contracts/{path}": text for path, text in files.items()})

    return declare


def execute(client, data, mode="WRITE", **more):
    return client.post(EXECUTE, json={"mode": mode, "record": data, **more})


def refused(response, words):
    return response.is_client_error and words in response.text


def test_a_failed_rule_is_a_result_and_not_an_error(api, declare):
    declare("JSON", OPEN, rules=[rule("a", "message.age >= 0"), rule("b", "age >= 0", onFailure="DLQ")])
    passed = {"passed": True, "violations": [], "executedRules": 2, "failedRules": 0}
    assert execute(api.viewer, {"age": 5}).json() == passed
    failed = execute(api.viewer, {"age": -1})
    violation = {"ruleName": "a", "message": "Condition failed: a", "action": "ERROR"}
    assert failed.status_code == 200
    assert failed.json() == {"passed": False, "violations": [violation], "executedRules": 1, "failedRules": 1}
    assert execute(api.viewer, {"age": -1}, failFast=False).json()["failedRules"] == 2


def test_global_rules_run_unless_the_contract_replaces_them(api, declare):
    declare("JSON", OPEN, rules=[rule("r", "amount > 0")])
    wide = {"domainRules": [rule("r", "amount > 100"), rule("cap", "amount < 60")]}
    with api.gitops.workspace.writing() as db:
        set_global_rules(db, RuleSetShape.model_validate(wide).stored())
    assert [execute(api.viewer, {"amount": amount}).json()["passed"] for amount in (50, 70)] == [True, False]


def test_only_an_admin_decrypts(api, declare, tmp_path, monkeypatch):
    declare("AVRO", record(ssn=pii(), scan=pii("bytes")), rules=[encrypt()])
    data = {"ssn": "078-05-1120", "scan": "AP8="}
    assert "TRUEUP_KEYS_DIR is not set" in execute(api.member, data).text
    monkeypatch.setenv("TRUEUP_KEYS_DIR", str(add_key(tmp_path / "keys")))
    sealed = execute(api.member, data).json()["transformedRecord"]
    assert not sealed.items() & data.items()
    assert execute(api.member, sealed, "READ").status_code == 403
    assert execute(api.admin, sealed, "READ").json()["transformedRecord"] == data


def test_migrate(api, declare):
    join = transform("join", "{ 'display': given & ' ' & family }", "JSONATA", "UPGRADE")
    declare("AVRO", record(given="string", family="string"), (record(display="string"), [join]))
    data = {"given": "Sample", "family": "One"}

    def to(version):
        return api.viewer.post(MIGRATE, json={"fromVersion": "1", "toVersion": version, "record": data})

    assert to("2").json()["transformedRecord"] == {"display": "Sample One"}
    assert (to("1").json()["transformedRecord"], to("1").json()["executedRules"]) == (data, 0)
    assert refused(to("99"), "has no version 99")


def test_bad_requests(api, declare):
    declare("JSON", OPEN)
    assert refused(execute(api.viewer, {}, "UPGRADE"), "must be WRITE or READ")
    assert refused(api.viewer.post(EXECUTE, json={"mode": "WRITE"}), "record")
    assert (
        api.viewer.post(EXECUTE.replace("/1/", "/9/"), json={"mode": "READ", "record": {}}).status_code == 404
    )


@pytest.mark.parametrize(
    "expr",
    [
        "size([seed]" + f".map(text, [{', '.join(['text'] * 20)}].join())" * 7 + "[0]) >= 0",
        "items.all(item, items == items && !(-1 in items) && size(seed.split('')) >= 0)",
    ],
    ids=["memory", "time"],
)
def test_a_runaway_rule_is_stopped_and_the_next_call_works(api, declare, expr, monkeypatch):
    declare("JSON", OPEN, rules=[rule("greedy", expr)])
    monkeypatch.setattr(worker, "SECONDS", 0.5)
    assert execute(api.viewer, {"seed": "x" * 100_000, "items": [1] * 9_000}).json()["passed"] is False
    monkeypatch.undo()
    assert execute(api.viewer, {"seed": "", "items": []}).json()["passed"] is True
