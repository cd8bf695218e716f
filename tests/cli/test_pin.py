import socket
from pathlib import Path

import pytest

from tests.support.platform import ORDERS, PIN, UUID, edited, running_provider
from trueup.services import providers

ROW = {"total": "12.50", "orderId": UUID}
NO_EXAMPLES = PIN[: PIN.index("examples")]


@pytest.fixture
def pin(cli):
    def run(verb, *more, pin=PIN, contract=ORDERS):
        Path("pin.yaml").write_text(pin)
        Path("orders.yaml").write_text(contract)
        return cli("pin", verb, "pin.yaml", "--against", "orders.yaml", *more)

    return run


@pytest.fixture
def provider():
    with running_provider() as server:
        server.reply = [ROW]
        yield server


def found(problems):
    return [(problem["line"], problem["code"]) for problem in problems]


def test_any_version_of_the_pinned_major_passes_with_no_workspace(pin):
    ran = pin("check", contract=edited(ORDERS, "1.2.0", "1.9.3"))
    assert (ran.code, ran.out) == (0, "billing can use platform/orders 1.9.3.\n")
    assert pin("check", pin=edited(PIN, "orders", "platform/orders")).code == 0
    assert not Path(".trueup").exists()


@pytest.mark.parametrize(
    ("change", "text", "problem"),
    [
        (("1.2.0", "2.0.0"), PIN, (4, "pin_major_differs")),
        (("1.2.0", "0.9.0"), PIN, (4, "pin_major_differs")),
        (("ByCustomer", "ByBuyer"), PIN, (5, "pin_projection_gone")),
        (("ByCustomer", "ByBuyer"), edited(PIN, "[ByCustomer]", "[]"), (7, "pin_projection_gone")),
    ],
    ids=["newer", "older", "listed", "only in examples"],
)
def test_drift_exits_2_with_the_line_of_the_pin(pin, change, text, problem):
    ran = pin("check", "--json", pin=text, contract=edited(ORDERS, *change))
    assert (ran.code, ran.json["ok"], found(ran.json["problems"])) == (2, False, [problem])


def test_a_bad_pin_is_refused_and_another_contract_is_misuse(pin):
    assert "pin.yaml:4: error" in (ran := pin("check", pin=edited(PIN, "major: 1", "major: 1.2"))).err
    assert ran.code == 3
    assert pin("check", contract=edited(ORDERS, "orders", "invoices")).code == 4


def test_without_against_the_workspace_says_what_is_published(cli):
    Path("pin.yaml").write_text(PIN)
    assert "no platform contract `platform/orders`" in (ran := cli("pin", "check", "pin.yaml")).out
    assert ran.code == 2
    Path("source/contracts").mkdir(parents=True)
    for version, code in (("1.2.0", 0), ("2.0.0", 2)):
        Path("source/contracts/orders.yaml").write_text(edited(ORDERS, "1.2.0", version))
        assert cli("sync", "source").code == 0
        ran = cli("pin", "check", "pin.yaml", "--json")
        assert (ran.code, ran.json["published"]) == (code, version)


def test_verify_sends_each_example_and_accepts_new_fields(pin, provider):
    provider.reply = [ROW | {"added": 1}]
    ran = pin(
        "verify",
        "--provider",
        provider.url + "/v1",
        "--provider-token",
        "t0ken",
        pin=PIN + "    - {customer: 2}\n",
    )
    assert ran.code == 0 and "2 calls" in ran.out
    assert provider.calls == [
        ("/v1/projections/ByCustomer", {"customer": 2**53 + 1, "since": "2026-01-01"}),
        ("/v1/projections/ByCustomer", {"customer": 2}),
    ]
    assert provider.headers["Authorization"] == "Bearer t0ken"


@pytest.mark.parametrize(
    ("status", "reply", "said"),
    [
        (200, [ROW, ROW | {"total": "4711.125"}], "`reply[1].total` must be a decimal in quotes"),
        (200, [{"total": "4711.00"}], "`reply[0].orderId` is missing"),
        (200, ROW, "`reply` must be an array"),
        (200, [{}] * 1000, "1,990 more faults"),
        (200, b"<html>4711", "not valid JSON"),
        (200, b'["\xff"]', "not valid JSON"),
        (200, b"[" * 50_000, "not valid JSON"),
        (200, b" " * 200_000, "limit of 100,000 bytes"),
        (500, [ROW], "answered 500"),
        (307, [ROW], "answered 307"),
    ],
    ids=range(10),
)
def test_a_bad_reply_exits_2_and_is_not_shown(pin, provider, monkeypatch, status, reply, said):
    monkeypatch.setattr(providers, "MAX_REPLY_BYTES", 100_000)
    provider.status, provider.reply = status, reply
    ran = pin("verify", "--provider", provider.url)
    assert ran.code == 2 and ran.out.startswith("pin.yaml:8: error") and said in ran.out
    assert "4711" not in ran.out + ran.err


def test_an_example_that_breaks_the_contract_warns_check_and_stops_verify(pin, provider):
    text = edited(PIN, "customer:", "custmer:")
    checked = pin("check", pin=text)
    assert checked.code == 0 and "did you mean `customer`?" in checked.out
    assert (pin("verify", "--provider", provider.url, pin=text).code, provider.calls) == (2, [])


def test_verify_never_passes_quietly_on_nothing(pin, provider):
    ran = pin("verify", "--provider", provider.url, pin=NO_EXAMPLES)
    assert ran.code == 4 and "give it `examples`" in ran.err
    provider.reply = []
    text = edited(NO_EXAMPLES, "[ByCustomer]", "[ByCustomer, Lines]")
    ran = pin(
        "verify",
        "--provider",
        provider.url,
        "--json",
        pin=text,
        contract=ORDERS + "  - {name: Lines, source: Line}\n",
    )
    assert found(ran.json["warnings"]) == [(5, "example_missing"), (5, "reply_empty")]
    assert provider.calls == [("/projections/Lines", {})]


@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "is silent"])
def test_a_provider_that_does_not_answer_is_exit_4_without_its_password(pin, listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        url = f"http://user:hunter2@127.0.0.1:{port.getsockname()[1]}"
        ran = pin("verify", "--provider", url, "--timeout", "0.1s")
    assert ran.code == 4 and "cannot call the provider at 127.0.0.1" in ran.err and "hunter2" not in ran.err


def test_a_provider_must_be_an_http_url(pin):
    ran = pin("verify", "--provider", "provider")
    assert ran.code == 4 and "http://" in ran.err
