from pathlib import Path

import pytest

from tests.support.platform import ORDERS, PIN, edited
from trueup.contracts.platform.codegen import TARGETS


@pytest.fixture
def codegen(cli):
    Path("orders.yaml").write_text(ORDERS)
    return lambda *more, target="rust": cli("codegen", "orders.yaml", "--target", target, *more)


@pytest.mark.parametrize("target", TARGETS)
def test_a_file_gets_what_stdout_would_and_no_workspace_is_made(codegen, target):
    printed = codegen(target=target)
    assert (printed.code, codegen("-o", "new/out", target=target).out) == (0, "")
    assert "ByCustomer" in printed.out and Path("new/out").read_text() == printed.out
    assert not Path(".trueup").exists()


def test_check_exits_2_for_a_missing_or_stale_file_and_writes_nothing(codegen):
    out = Path("orders.rs")
    assert codegen("-o", out, "--check").code == 2 and not out.exists()
    codegen("-o", out)
    assert codegen("-o", out, "--check").code == 0
    written = out.read_bytes()
    Path("orders.yaml").write_text(edited(ORDERS, "sku", "article"))
    stale = codegen("-o", out, "--check")
    assert (stale.code, out.read_bytes()) == (2, written) and "orders.rs is stale" in stale.err


def test_line_ends_comments_and_metadata_make_nothing_stale(codegen):
    out = Path("orders.rs")
    codegen("-o", out)
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))
    resaved = f"\ufeff# Ours\n{ORDERS}metadata: {{ownerTeam: Core}}\n"
    Path("orders.yaml").write_text(resaved, newline="\r\n")
    assert codegen("-o", out, "--check").code == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (edited(ORDERS, "uuid", "uid"), "orders.yaml:8: error"),
        (PIN, "orders.yaml:1: error: kind: `kind` must be `PlatformContract`"),
        ("#" * 4_100_000, "limit of 1,000,000 characters"),
    ],
    ids=["invalid", "another kind", "too long"],
)
def test_a_bad_contract_is_refused_and_leaves_the_output_alone(codegen, text, said):
    Path("orders.yaml").write_text(text)
    Path("orders.rs").write_text("before")
    ran = codegen("-o", "orders.rs")
    assert (ran.code, Path("orders.rs").read_text()) == (3, "before") and said in ran.err


def test_misuse_is_exit_4_and_never_overwrites_the_contract(codegen, cli):
    assert codegen("--check").code == codegen("-o", "./orders.yaml").code == codegen(target="go").code == 4
    assert cli("codegen", "absent.yaml", "--target", "rust").code == 4
    assert Path("orders.yaml").read_text() == ORDERS


@pytest.mark.parametrize("target", TARGETS)
def test_only_generated_code_is_overwritten(codegen, target):
    (out := Path("out")).write_text("Written by a person.\n")
    assert (codegen("-o", out, target=target).code, out.read_text()) == (4, "Written by a person.\n")
    out.write_text("")
    assert codegen("-o", out, target=target).code == 0
    Path("orders.yaml").write_text(edited(ORDERS, "sku", "article"))
    assert codegen("-o", out, target=target).code == 0 and "article" in out.read_text()
