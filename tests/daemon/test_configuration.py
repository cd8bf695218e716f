import json
import re
from pathlib import Path

import jsonschema_rs
import pytest

from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import https_server
from tests.support.repos import suite
from trueup.config.loading import load_settings
from trueup.config.shape import ConfigShape, SinkShape, SourceShape
from trueup.documents.reading import read_document
from trueup.planning.policy import Limits, Policy
from trueup.sources.address import SourceAddress

MANUAL = Path(__file__).parents[2] / "docs"
TWO = (
    "sources:\n  - {name: a, url: a.git, semver: 1.x, interval: 5m}\n  - {name: b, url: b.git, prune: true}\n"
)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **flags):
        Path("config.yaml").write_text(text)
        return load_settings(Path("config.yaml"), flags)

    return load


def test_a_bare_source_has_the_defaults_of_the_command_line(load):
    [source] = load("sources: [{url: here}]").sources
    assert (source.name, source.interval, source.webhook_secret) == ("default", 30, None)
    assert (source.address, source.policy) == (SourceAddress("here"), Policy())


def test_each_setting_of_a_source_arrives(load):
    Path("f").write_text("x")
    settings = load("""
governance: {require_owner: true}
sources:
  - {name: pay, url: "git@host:x.git", semver: ">=1.0.0 <2.0.0", path: q, env: prod, interval: 90,
     mode: manual, kinds: [contracts], prune: true, atomic: true, scope: {groups: [g], connections: []},
     keep_pruned_days: 0, hold_resources: 1, hold_checks: 2, hold_share: 1, max_documents: 9,
     git_timeout: 5s, first_fetch_timeout: 1m, token_file: f, username: u, ssh_key_file: f,
     known_hosts_file: f, ca_file: f, trusted_ssh_keys_file: f, trusted_gpg_keys_file: f}
""")
    [source] = settings.sources
    assert settings.governance.require_owner
    assert source.interval == 90
    assert source.policy == Policy(
        "prod", ("contracts",), True, True, "manual", settings.governance, (), ("g",), Limits(1, 2, 1), 0, 9
    )
    assert source.address == SourceAddress(
        "git@host:x.git", None, ">=1.0.0 <2.0.0", "q", "f", "u", *"fffff", 5, 60
    )


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("listen: ':1'\ndatabse: x", 2, "unknown field `databse`; did you mean `database`?"),
        ("sources:\n- url: x\n  intervall: 5s", 3, "did you mean `interval`?"),
        ("sources:\n- url: x\n  interval: soon", 3, "`interval` must be a duration"),
        ("sources:\n- url: x\n  prune: yes", 3, "`prune` must be true or false"),
        ("sources:\n- url: x\n  ref: 1.10", 3, "`ref` must be text"),
        ("sources:\n- url: x\n  env: Production", 3, "`env` must be"),
        ("sources:\n- url: x\n  name: ../up", 3, "`name` must be"),
        ("sources:\n- name: a", 2, "`url` is required"),
        ("sources:\n- url: x\n- url: y", 3, "two sources are called `default`"),
        ("sources:\n- url: x\n  ref: a\n  semver: 1.x", 4, "`ref` or `semver`, not both"),
        ("sources:\n- url: x\n  ssh_key_file: nope", 3, "cannot read the file that `ssh_key_file` names"),
        (
            "sources:\n- url: x\n  webhook_secret_file: /dev/null",
            3,
            "webhook_secret_file: /dev/null is empty",
        ),
        ("sources:\n- url: x\n  webhook_secret: ''", 3, "`webhook_secret` may not be empty"),
        ("sources:\n- url: git@h:x\n  token: HUSH", 3, "a token needs an https `url`"),
        (
            "sources:\n- url: x\n  freeze_windows:\n  - {cron: '61 * * * *', duration: 1h}",
            4,
            "five cron fields",
        ),
        (
            "sources:\n- url: x\n  freeze_windows:\n  - {time_zone: Europe/Pari}",
            4,
            "did you mean `Europe/Paris`?",
        ),
        ("database: HUSH\ndatabase_env: X", 2, "not both"),
        ("database_env: HUSH", 1, "`database_env` names is not set"),
        ("listen: localhost", 1, "`listen` must be HOST:PORT"),
        ("lease: 10ms", 1, "`lease` must be"),
        ("lease: 1s\nlease: 2s", 2, "lease"),
        ("sinks:\n- {name: s, type: slak}", 2, "'slack'"),
        ("sinks:\n- {name: s, type: webhook, url: 'http://h'}", 2, "needs `secret`"),
        ("sinks:\n- {name: s, type: webhook, url: 'http://h', secret: whsec_HUSH!}", 2, "base64"),
        ("sinks:\n- {name: s, type: log, url: HUSH}", 2, "takes no `url`"),
        ("sinks:\n- {name: s, type: slack, url: hooks/HUSH}", 2, "must be an http or https URL"),
        ("sinks:\n- {name: s, type: github, source: x, repository: a/b, token: HUSH}", 2, "no source `x`"),
    ],
)
def test_a_wrong_setting_stops_start_up_with_its_key_and_line(cli, text, line, said):
    Path("config.yaml").write_text(text)
    ran = cli("run", "--config", "config.yaml")
    assert ran.code == 4
    assert f"config.yaml:{line}: " in ran.err
    assert said in ran.err
    assert len(ran.err.splitlines()) == 1
    assert "HUSH" not in ran.err
    assert not Path(".trueup").exists()


def test_a_secret_comes_from_a_file_or_a_variable_and_shows_in_no_repr(load, monkeypatch):
    Path("db").write_bytes(b"\xef\xbb\xbfpostgresql://u:HUSH@db/x\r\n")
    monkeypatch.setenv("HOOK", "HUSH")
    settings = load("database_file: db\nadmin_token_env: HOOK\nsources: [{url: x, webhook_secret_env: HOOK}]")
    assert settings.database == "postgresql://u:HUSH@db/x"
    assert settings.admin_token == settings.sources[0].webhook_secret.read() == "HUSH"
    assert "HUSH" not in repr(settings)


def test_flags_change_every_source_unless_one_is_singled_out(load):
    def seen(**flags):
        return {s.name: (s.address.url, s.interval, s.policy.prune) for s in load(TWO, **flags).sources}

    assert seen(interval=1, prune=False) == {"a": ("a.git", 1, False), "b": ("b.git", 1, False)}
    assert seen(name="a", prune=True) == {"a": ("a.git", 300, True), "b": ("b.git", 30, True)}
    assert seen(url="c.git", interval=1) == seen() | {"default": ("c.git", 1, False)}
    assert seen(url="c.git", name="b") == seen() | {"b": ("c.git", 30, True)}
    address = load(TWO, ref="main").sources[0].address
    assert (address.ref, address.semver) == ("main", None)


def test_a_daemon_takes_variables_over_its_file_and_a_git_token_from_a_variable(lite, tmp_path):
    lite.commit({"suites/a.yaml": suite("A", "one")})
    token = "s3cret/@:token"
    with https_server(tmp_path, token) as server:
        source = {"url": f"{server.origin}/default-repo", "token_env": "GIT_TOKEN", "ca_file": server.ca_file}
        config = {
            "database_file": "absent",
            "admin_token": "a" * 40,
            "sources": [source | {"mode": "observe"}],
        }
        env = {"TRUEUP_DB": lite.database_url, "TRUEUP_MODE": "auto", "GIT_TOKEN": token}
        with running_daemon(config=config, env=env) as daemon:
            eventually(lite.suite_ids)
            assert daemon.http.get("/openapi.json", auth=("", "a" * 40)).is_success
            assert "s3cret" not in daemon.log_file.read_text() + str(lite.sql("SELECT * FROM sources"))


def test_the_manual_has_every_key_and_its_example_fits_the_published_schema(cli):
    page = (MANUAL / "configuration.md").read_text()
    example = read_document("example.yaml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]).data
    validator = jsonschema_rs.validator_for(json.loads(cli("schema", "config").out))
    assert validator.is_valid(example)
    assert not validator.is_valid({"sorces": []})
    ConfigShape.model_validate(example)
    page += (MANUAL / "audit.md").read_text()
    for key in (*ConfigShape.model_fields, *SourceShape.model_fields, *SinkShape.model_fields):
        assert f"`{key}`" in page or f"`{re.sub('_(file|env)$', '', key)}` (secret)" in page
