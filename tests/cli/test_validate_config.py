from pathlib import Path

import pytest

GOOD = """\
database_env: NOT_SET_HERE
admin_token_file: /secrets/admin
sources:
  - name: pay
    url: https://github.com/acme/pay.git
    github_app: {id: 12, installation_id: 34, key_file: /secrets/app.pem}
    ca_file: /secrets/ca
  - {name: risk, url_file: /secrets/url, token_env: NOT_SET_HERE, trusted_ssh_keys_file: /secrets/keys}
  - {name: ssh, url: "git@git.example.com:a/b.git", ssh_key_file: /secrets/key, semver: 1.x}
teams:
  - {name: payments, sources: [pay], approvers: ["group:leads"]}
sinks:
  - {name: status, type: github, source: pay, repository: acme/pay}
  - {name: siem, type: webhook, url_env: NOT_SET_HERE, secret_file: /secrets/siem, ca_file: /secrets/ca}
destinations:
  - {name: sr, type: confluent, url: "https://sr.example.com", sources: [pay], username: k,
     token_file: /secrets/sr, cert_file: /secrets/cert, ca_file: /secrets/ca}
datasources:
  - {connection: warehouse, url_file: /secrets/warehouse}
"""
BAD = """\
lisen: ":80"
sources:
  - name: a
    url: https://git.example.com/a.git
    intervall: 5s
  - name: b
    ref: main
    semver: 1.x
  - {name: c, url: "ftp://HUSH@git.example.com/c.git"}
  - {name: d, url: "https://git.example.com/d.git", semver: newest}
teams:
  - {name: t, sources: [a, z]}
sinks:
  - {name: s, type: slak}
  - {name: u, type: github, source: a, repository: a/b}
  - {name: u, type: slack, url: hooks/HUSH}
destinations:
  - {name: sr, type: confluent, url: "https://a:HUSH@sr.example.com", sources: [a], client_id: x}
datasources:
  - {connection: w, url: "oracle://me:HUSH@db/x"}
  - {connection: x}
"""


@pytest.fixture
def validate(cli):
    def validate(text, *flags):
        Path("config.yaml").write_text(text)
        return cli("validate", "--config", "config.yaml", *flags)

    return validate


def test_a_good_file_passes_without_its_secrets_and_leaves_nothing(validate):
    ran = validate(GOOD)
    assert (ran.code, ran.out) == (0, "valid: config.yaml\n")
    assert [path.name for path in Path().iterdir()] == ["config.yaml"]


def test_every_problem_is_listed_with_its_line(validate):
    ran = validate(BAD, "--json")
    assert (ran.code, ran.json["valid"]) == (2, False)
    expected = [
        (1, "did you mean `listen`?"),
        (5, "did you mean `interval`?"),
        (6, "`url` is required"),
        (8, "`ref` or `semver`"),
        (9, "must start with https://"),
        (10, "newest"),
        (12, "no source `z`"),
        (14, "'slack'"),
        (15, "needs `token`, unless"),
        (16, "two sinks are called `u`"),
        (16, "http or https URL"),
        (18, "`client_id` needs `client_secret`"),
        (18, "no user, password"),
        (20, "a datasource must be"),
        (21, "`url` is required"),
    ]
    for problem, (line, said) in zip(ran.json["problems"], expected, strict=True):
        assert (problem["path"], problem["line"]) == ("config.yaml", line) and said in problem["message"]
    assert "HUSH" not in ran.out
    assert validate(BAD, "--format", "github").out.startswith("::error file=config.yaml,line=1")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "- a",
        "sources: [",
        "sources: {a: 1}",
        "sources: [1, null, {url: [x]}]",
        "listen: ':99999'",
        "teams: [{name: t, paths: [1]}]",
        "sinks: [{name: s}, {name: s}]",
        "sources: [{url: x, github_app: {id: 1}, freeze_windows: [{cron: x}]}]",
    ],
)
def test_a_file_of_any_wrong_form_is_invalid_with_a_line(validate, text):
    ran = validate(text, "--json")
    assert ran.code == 2 and all(problem["line"] for problem in ran.json["problems"])


def test_only_the_flag_asks_for_it(cli, validate, monkeypatch):
    assert validate(GOOD, ".").code == cli("validate", "--config", "absent.yaml").code == 4
    Path("config.yaml").unlink()
    monkeypatch.setenv("TRUEUP_CONFIG", "absent.yaml")
    assert "absent.yaml" not in cli("validate").err
