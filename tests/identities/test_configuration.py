import ssl
import subprocess

import pytest

from tests.support.issuers import running_issuer
from tests.support.tools import program
from trueup.config.loading import load_settings
from trueup.errors import CannotRun
from trueup.identities.issuers import issuer_for

OIDC = """oidc:
  issuer: https://login.example.com
  client_id: trueup
  roles: {admin: [platform], viewer: ["*"]}
"""
JOBS = """workload_identities:
  - issuer: https://token.actions.githubusercontent.com
    audience: trueup
    claims: {repository: acme/quality}
    role: planner
"""
PODS = JOBS.replace("token.actions.githubusercontent.com", "login.example.com")


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_text(text)
        return load_settings(tmp_path / "config.yaml", {})

    return read


def test_the_settings_arrive(load, tmp_path):
    (tmp_path / "secret").write_text("hunter2\n")
    named = "  - {name: pods, issuer: 'http://[::1]:1', audience: a,\n"
    named += "     claims: {sub: [b, c]}, role: runner, groups: [g]}"
    settings = load(f"{OIDC}  client_secret_file: {tmp_path}/secret\n{JOBS}{named}")
    assert settings.oidc.roles == {"admin": {"platform"}, "viewer": {"*"}}
    assert settings.oidc.client_secret.read() == "hunter2"
    assert [(it.name, it.claims, it.role, it.groups) for it in settings.workload_identities] == [
        ("acme/quality", {"repository": ("acme/quality",)}, "planner", set()),
        ("pods", {"sub": ("b", "c")}, "runner", {"g"}),
    ]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (OIDC.replace("https", "http"), 2, "must be https"),
        (OIDC.replace("https://login", "http://127.0.0.1"), 2, "must be https"),
        (OIDC.replace("https://", "https://me:hunter2@"), 2, "no user, password"),
        (OIDC.replace("https://", ""), 2, "must be an http or https URL"),
        (OIDC.replace("admin:", "admins:"), 4, "`admin`"),
        (OIDC.replace('{admin: [platform], viewer: ["*"]}', "{}"), 4, "nobody could sign in"),
        (OIDC + "  client_secret_file: /absent\n", 5, "the file that `client_secret_file` names"),
        (OIDC + "  ca_file: /absent\n", 5, "the file that `ca_file` names"),
        (OIDC + f"  ca_file: {__file__}\n", 5, "PEM"),
        (OIDC + "  redirect_url: https://trueup.example.com\n", 5, "/sign-in/callback"),
        (JOBS.replace("https", "http"), 2, "must be https"),
        (JOBS.replace("    audience: trueup\n", ""), 2, "`audience` is required"),
        (JOBS.replace("    claims: {repository: acme/quality}\n", ""), 2, "`claims` is required"),
        (PODS.replace("repository: acme/quality", ""), 4, "whose jobs"),
        (PODS.replace("repository: acme/quality", "aud: trueup"), 4, "whose jobs"),
        (JOBS.replace("repository: acme/quality", "ref: refs/heads/main"), 4, "anybody's job"),
        (JOBS.replace("acme/quality", "acme/*"), 4, "no pattern"),
        (JOBS.replace("acme/quality", "[a, acme/*]"), 4, "no pattern"),
        (JOBS.replace("acme/quality", "[]"), 4, "`repository`"),
        (JOBS.replace("acme/quality", "74"), 4, "put it in quotes"),
        (JOBS + "    issuer_token_file: /absent\n", 6, "the file that `issuer_token_file` names"),
        (JOBS + JOBS.partition("\n")[2], 6, "its own `name`"),
        (OIDC + PODS, 7, "would count as a person"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_an_unsafe_or_wrong_setting_is_refused_with_its_line(load, text, line, said):
    with pytest.raises(CannotRun) as refusal:
        load(text)
    assert f"config.yaml:{line}:" in str(refusal.value) and said in str(refusal.value), refusal.value
    assert "hunter2" not in str(refusal.value)


def test_an_issuer_with_a_private_authority_needs_its_ca_file(load, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl", "openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with running_issuer(tls) as issuer:
        text = OIDC.replace("https://login.example.com", issuer.url)
        with pytest.raises(CannotRun):
            issuer_for(load(text).oidc.issuer).wait_for()
        assert issuer_for(load(f"{text}  ca_file: {certificate}\n").oidc.issuer).wait_for().keys
