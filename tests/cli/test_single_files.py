"""`import`, `drift`, `apply` and `export`."""

import resource
import subprocess
import sys

import pytest

from tests.support.repos import check, suite, write_files


@pytest.fixture
def orders(cli, tmp_path):
    write_files(
        tmp_path, {"orders.yaml": suite("Orders", "same", check("differs", fail_threshold=1), "extra")}
    )
    return cli("import", "orders.yaml", "--connection", "default", "--json").json["id"]


def test_drift_shows_the_plan_that_apply_makes_once(cli, tmp_path, orders):
    write_files(tmp_path, {"orders.yaml": suite("Renamed", "new", "differs", "same")})

    drift = cli("drift", "orders.yaml", "--suite", "Orders", "--json")

    assert drift.code == 2
    assert drift.json | {"warnings": []} == {
        "dry_run": True,
        "changed": True,
        "suite_fields": ["name"],
        "checks": [
            {"name": "new", "action": "create", "fields": []},
            {"name": "differs", "action": "update", "fields": ["fail_threshold"]},
            {"name": "same", "action": "unchanged", "fields": []},
        ],
        "unmanaged": ["extra"],
        "warnings": [],
    }
    assert cli("apply", "orders.yaml", "--suite", orders).out.endswith(
        "changed: 1 created, 1 updated, 0 deleted\n"
    )
    assert cli("apply", "orders.yaml", "--suite", orders).out.endswith("already up to date\n")
    assert [cli("drift", "orders.yaml", "--suite", orders, *prune).code for prune in ([], ["--prune"])] == [
        0,
        2,
    ]


def test_a_refused_file_changes_nothing_and_exits_3(cli, tmp_path, orders):
    before = cli("export", orders).out
    write_files(tmp_path, {"bad.json": suite("Orders", "good", check("bad", fail_treshold=1))})

    for arguments in (
        ("drift", "--suite", orders),
        ("apply", "--suite", orders, "--prune"),
        ("import", "--connection", "default"),
    ):
        ran = cli(*arguments, "bad.json")
        assert ran.code == 3 and "bad.json:17: error" in ran.err

    assert cli("validate", "bad.json", "--connection", "default").code == 2
    assert cli("export", orders).out == before and len(cli("suites", "--json").json) == 1


def test_a_name_that_two_suites_share_needs_an_id(cli, orders):
    cli("import", "orders.yaml", "--connection", "default")

    ran = cli("export", "Orders")

    assert ran.code == 4 and orders in ran.err


def test_export_onto_a_file_keeps_its_comments(cli, tmp_path, orders):
    write_files(tmp_path, {"kept.yaml": "# Owned by billing\nname: Orders  # as on the invoice\n"})

    cli("export", orders, "-o", "kept.yaml")

    text = (tmp_path / "kept.yaml").read_text()
    assert "# Owned by billing" in text and "name: Orders  # as on the invoice" in text
    assert cli("drift", "kept.yaml", "--suite", orders, "--prune").code == 0


def test_export_onto_a_file_loses_nothing_when_the_disk_is_full(cli, tmp_path, orders):
    write_files(tmp_path, {"docs/kept.yaml": "# A long note on why.\n" * 40_000 + "name: Orders\n"})
    before = (tmp_path / "docs/kept.yaml").read_bytes()

    ran = subprocess.run(
        [sys.executable, "-m", "trueup", "export", orders, "-o", "docs/kept.yaml"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
        capture_output=True,
        text=True,
    )

    assert (ran.returncode, ran.stderr) == (4, "trueup: File too large\n")
    assert {file.name: file.read_bytes() for file in (tmp_path / "docs").iterdir()} == {"kept.yaml": before}


def test_export_onto_a_link_keeps_the_link_and_the_files_mode(cli, tmp_path, orders):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_text("name: Orders\n")
    real.chmod(0o640)
    link.symlink_to(real)
    cli("export", orders, "-o", link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "differs" in real.read_text()


def test_export_all_gives_a_source_that_adopts_the_suites_as_they_are(cli, tmp_path, orders):
    manifest = {
        "connections": [{"name": "Ware house/1", "env": "dev", "type": "mysql"}],
        "suites": [{"path": "**", "connection": "Ware house/1"}],
    }
    write_files(
        tmp_path / "old",
        {"trueup.yaml": manifest, "suites/a.yaml": suite("../a", "x"), "suites/b.yaml": suite("A", "y")},
    )
    cli("sync", "old", "--name", "old")
    cli("release", "old")
    ids = {entry["id"] for entry in cli("suites", "--json").json}

    assert cli("export", "--all", "new").code == 0
    report = cli("sync", "new", "--prune", "--json").json

    assert not report["changed"] and {each["id"] for each in report["ownership"]} == ids
