"""The pages of contracts, where only a browser can tell."""

from playwright.sync_api import expect

from tests.support import contracts, odcs, platform, publishing
from tests.support.contracts import ENCRYPT, avro, optional, version
from tests.support.pages import sqlite_only
from tests.web.test_in_a_browser import browser, new_page, sign_in  # noqa: F401
from trueup.planning.teams import TeamPaths

LONG = "w" * 120


def with_long_names():
    owner = {"ownerTeam": LONG, "supportContact": f"{LONG}@example.com", "deprecationReason": LONG}
    rule = ENCRYPT | {"name": LONG, "tags": [LONG], "params": {"encrypt.kek.name": LONG, LONG: LONG}}
    table = {"name": LONG, "physicalName": LONG}
    return contracts.files(
        "1",
        version(LONG, content="v2.avsc"),
        artifactId=LONG,
        status="DEPRECATED",
        metadata=owner,
        subjects=[LONG],
        ruleset={"domainRules": [rule]},
    ) | {
        "contracts/v2.avsc": avro(optional(LONG, tags=[LONG], doc=LONG)),
        f"contracts/{LONG}.yaml": contracts.contract(artifactId="new", **{LONG: 1}),
        "contracts/shop.odcs.yaml": odcs.contract(
            {"name": LONG, "primaryKey": True, "physicalType": LONG},
            table=table,
            servers=[{"server": LONG, "type": "s3", "location": f"s3://{LONG}/{LONG}"}],
            slaProperties=[{"property": LONG, "value": LONG, "element": LONG}],
        ),
        "contracts/platform.yaml": platform.ORDERS,
        "contracts/pin.yaml": platform.PIN.replace("ByCustomer", LONG[:60]).replace("billing", LONG[:60]),
    }


@sqlite_only
def test_long_names_push_nothing_off_the_screen(new_page, api):  # noqa: F811
    report = api.gitops.sync(with_long_names(), teams=(TeamPaths(LONG),))
    assert {problem.path for problem in report.problems} == {f"contracts/{LONG}.yaml"}
    page = new_page(java_script_enabled=False)
    sign_in(page, api.url, api.viewer.token)
    lists = "contracts", f"contracts?q={LONG}&owner={LONG}", "fields", f"fields?tag={LONG}"
    for path in (*lists, f"contracts/{LONG}", "contracts/odcs/shop", "contracts/platform/orders"):
        assert page.goto(f"{api.url}/{path}").ok
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 700})
            spilling = page.evaluate(
                "[...document.querySelectorAll('html, .card, .notice')]"
                ".filter(it => it.scrollWidth > it.clientWidth).map(it => it.id || it.tagName)"
            )
            assert spilling == [], (path, width)
    expect(page.get_by_role("button", name="Copy")).to_be_hidden()


@sqlite_only
def test_a_schema_can_be_copied_and_saved(new_page, api):  # noqa: F811
    api.gitops.sync(publishing.proto(""))
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    sign_in(page, api.url, api.viewer.token)
    page.goto(f"{api.url}/contracts/shop/orders")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == publishing.ORDER
    with page.expect_download() as saving:
        page.get_by_role("link", name="Download").click()
    assert saving.value.suggested_filename == "orders-1.proto"
    assert saving.value.path().read_text() == publishing.ORDER
