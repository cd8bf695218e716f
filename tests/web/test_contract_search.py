"""The list of contracts, and the fields that carry a tag."""

import csv
import io

import pytest

from tests.support import contracts, showcase
from tests.support.contracts import NAMES, PATH, avro, contract, optional
from tests.support.pages import opened, sqlite_only
from trueup.planning.teams import TeamPaths
from trueup.services.contract_search import Filter, search
from trueup.services.registry import editing
from trueup.workspace.contracts import entries
from trueup.workspace.teams import assign_teams

TEAMS = (TeamPaths("depot", ("contracts/depot/",)),)


def named(session, **only):
    return [each.artifact_id for each in search(session, only=Filter(**only), offset=0, limit=50)[0]]


def declared(name, **fields):
    return {f"contracts/{name}.yaml": contract(artifactId=name, **fields)}


def test_a_search_finds_words_owners_and_subjects_however_they_are_written(gitops):
    owner = {"ownerTeam": "Équipe Łódź", "ownerDomain": "Logistics"}
    files = declared("parcel-delivered", metadata=owner, subjects=["depot.events-value"])
    gitops.sync(contracts.files(description="Paid in a cafe\u0301") | files)
    parcel = ["parcel-delivered"]
    for words, expected in {
        "parcel delivered": parcel,
        "DELIVERED, parcel_": parcel,
        "ParcelDelivered": parcel,
        "shop/parcel-del": parcel,
        "equipe lodz": parcel,
        "depot.events-value": parcel,
        "CAFÉ": ["orders"],
        "cafe parcel": [],
        "%": [],
        "\\0": [],
    }.items():
        assert named(gitops.session, q=words) == expected, words
    assert named(gitops.session, owner="equipe łodz") == named(gitops.session, owner="logistics") == parcel
    assert named(gitops.session, owner="equipe") == []


def test_the_search_follows_every_kind_of_change_and_reads_only_what_changed(gitops, monkeypatch):
    session, read, searchable = gitops.session, [], entries.searchable
    monkeypatch.setattr(entries, "searchable", lambda db, ids: read.append(len(ids)) or searchable(db, ids))
    gitops.sync(contracts.files() | declared("a") | declared("z"), teams=TEAMS)
    assert named(session) == ["a", "orders", "z"]
    gitops.sync(declared("z", description="Last"), teams=TEAMS)
    assert named(session, q="last") == ["z"]
    editing.set_status(session, **NAMES, status="DRAFT")
    assert named(session, status="DRAFT") == ["orders"]
    moved = contract(contracts.version("1", content="../v1.avsc"), artifactId="a")
    assert (
        gitops.sync({"contracts/a.yaml": None, "contracts/depot/a.yaml": moved}, teams=TEAMS).problems == []
    )
    assert named(session, team="depot") == ["a"]
    gitops.sync(declared("b") | {"contracts/z.yaml": None}, prune=True, teams=TEAMS)
    assert named(session) == ["a", "b", "orders"]
    assert read == [3, 1, 1, 1, 1]
    with gitops.workspace.writing() as db:
        assign_teams(db, gitops.name, [TeamPaths("all")])
    gitops.sync(teams=(TeamPaths("all"),))
    assert named(session, team="all") == ["a", "b", "orders"]


@sqlite_only
def test_the_filters_narrow_the_list_and_a_search_for_a_tag_keeps_them(api):
    mail = declared("email-sent", metadata={"ownerTeam": "Post"}, tags={"id": ["EMAIL"]})
    api.gitops.sync(contracts.files(tags={"id": ["EMAIL"]}) | mail, teams=(TeamPaths("post", ("email-*",)),))
    other = contracts.files(artifactId="email-bounced")
    assert api.gitops.other_source("live").sync(other, env="prod").problems == []
    for query, name in {"owner=Post": "email-sent", "team=post": "email-sent", "env=prod": "bounced"}.items():
        page = opened(api.viewer, f"/contracts?{query}")
        assert "1 contract " in page.text() and name in page.text("contracts")
        assert f'<option value="{query.partition("=")[2]}" selected>' in page.response.text

    page = opened(api.viewer, "/contracts?q=email&owner=Post")
    assert "1 contract " in page.text() and "email-sent" in page.text("contracts")
    assert page.link("List the fields that carry it") == "/fields?tag=EMAIL&owner=Post"
    assert "1 field in 1 contract" in opened(api.viewer, page.link("List the fields that carry it")).text()


@sqlite_only
def test_a_refused_new_file_is_listed_with_its_reason(api):
    api.gitops.sync(contracts.files())
    broken = {
        "contracts/new.yaml": contract(artifactId="new", status="SHINY"),
        "elsewhere/garbled.contract.yaml": "kind: [",
        "suites/refunds.yaml": showcase.MISSPELT,
        PATH: contract(stage="MOON"),
    }
    api.gitops.sync(broken)
    page = opened(api.viewer, "/contracts")
    text = page.text("refused")
    assert "1 contract, and 2 refused files" in page.text() and "shop/orders Refused" in page.text()
    assert "contracts/new.yaml:" in text and "STABLE" in text and "elsewhere/garbled.contract.yaml" in text
    assert "contracts/new.yaml" not in opened(api.viewer, "/contracts?q=garbled").text()
    assert opened(api.viewer, "/contracts?env=prod").text("refused") == ""
    api.gitops.sync({"contracts/new.yaml": contract(artifactId="new")})
    assert "2 contracts, and 1 refused file" in opened(api.viewer, "/contracts").text()


def test_every_field_with_a_tag_is_listed_however_the_tag_is_spelled(api):
    lower = contracts.files("2", "1", tags={"id": ["pii"], "note": ["pii"]})
    assert api.gitops.sync(showcase.example_files() | lower).problems == []
    text = opened(api.viewer, "/fields?tag=Pii").text()
    assert "Fields tagged PII" in text and "parcels.postcode odcs/shipments" in text
    assert "buyer shop/order-created" in text and "id shop/orders" in text
    assert "familyName Only in earlier versions, up to 1.0.0 shop/order-created" in text
    assert "note Only in earlier versions, up to 2 shop/orders" in text
    assert "totalCents" not in text and "order-platform" not in text
    assert "No field matches" in opened(api.viewer, "/fields?tag=none").text()


@sqlite_only
def test_tagged_fields_are_counted_paged_and_saved_without_a_gap(api):
    names = [f"f{number:02}" for number in range(70)]
    schema = avro(*(optional(name, tags=["PII", f"T{name}"]) for name in names))
    files = contracts.files(metadata={"ownerTeam": "=1+1"}) | declared("more") | {"contracts/v1.avsc": schema}
    api.gitops.sync(files)
    pages = [opened(api.viewer, "/fields?tag=PII")]
    while following := pages[-1].links(rel="next"):
        pages.append(opened(api.viewer, following[0]))
    assert "140 fields in 2 contracts" in pages[0].text()
    assert [word for page in pages for word in page.text("fields").split() if word in names] == names * 2

    saved = api.viewer.get(opened(api.viewer, "/fields?tag=pii&q=orders").link("Download as CSV"))
    rows = list(csv.DictReader(io.StringIO(saved.content.decode("utf-8-sig"))))
    assert saved.headers["Content-Disposition"] == 'attachment; filename="fields-tagged-PII.csv"'
    assert [row["field"] for row in rows] == names
    assert {(row["contract"], row["owner_team"], row["version"]) for row in rows} == {
        ("shop/orders", "'=1+1", "'1")
    }

    assert "Tf69" in opened(api.viewer, opened(api.viewer, "/contracts").link("63 more")).text("tags")


@sqlite_only
@pytest.mark.parametrize("path", ["/contracts", "/fields?tag=PII", "/fields.csv?tag=PII", "/schemas/a/b"])
def test_nothing_is_shown_without_a_readers_token(api, path):
    assert api.anonymous.get(path).status_code == 303
    assert api.client(api.token("worker", "runner")).get(path).status_code == 403
