"""Pictures of the dashboard.

python -m tests.support.pictures manual         those of the README and the manual, into docs/images
python -m tests.support.pictures every FOLDER   every page: wide and narrow, light and dark
"""

import re
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.dashboard import LARGE, Site
from tests.support import showcase
from tests.support.api import Api, serving
from tests.support.browser import chromium
from tests.support.harness import GitOps
from tests.support.pages import crawl, one_of_each, opened

IMAGES = Path(__file__).parents[2] / "docs" / "images"
WIDTHS = {"wide": 1280, "narrow": 360}
WORKSPACES = ("empty", "typical", "large")


@click.group()
def main():
    pass


@main.command()
def manual():
    with _served() as api, chromium() as browser:
        showcase.fill_in_full(api)
        hold = opened(api.admin, "/sources/warehouse").link("Review and approve")
        page = _signed_in(browser, api.url, api.token("on-call", "admin"), WIDTHS["wide"], "light")
        for name, path in {"overview": "/", "hold": hold}.items():
            page.goto(api.url + path)
            page.screenshot(path=IMAGES / f"{name}.png", full_page=True)


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(WORKSPACES), multiple=True, default=WORKSPACES)
def every(folder, only):
    with chromium() as browser:

        def save(workspace, url, token, paths):
            for (size, width), scheme in product(WIDTHS.items(), ("light", "dark")):
                page = _signed_in(browser, url, token, width, scheme)
                for name, path in paths.items():
                    page.goto(url + path)
                    file = re.sub(r"\W+", "-", f"{name} {size} {scheme}").strip("-")
                    page.screenshot(path=folder / workspace / f"{file}.png", full_page=True)
                page.context.close()

        for workspace in {"empty", "typical"}.intersection(only):
            with _served() as api:
                sources = showcase.fill_in_full(api) if workspace == "typical" else ()
                paths = [*one_of_each(crawl(api.admin)), *(f"/sources/{each.name}" for each in sources)]
                paths += (
                    [opened(api.admin, "/sources/warehouse").link("Review and approve")] if sources else []
                )
                named = {f"{n:02} {path[:60]}": path for n, path in enumerate([*paths, "/nothing"])}
                save(workspace, api.url, api.admin.token, named)
        if "large" in only:
            with ExitStack() as stack:
                site = Site(stack, None, *LARGE)
                for pages_of in (site.usual_pages, site.pages_with_all_held):
                    save("large", site.url, site.token, pages_of())


@contextmanager
def _served():
    with TemporaryDirectory(prefix="trueup-") as folder, serving() as server, ExitStack() as stack:
        gitops = GitOps(Path(folder), f"sqlite:///{folder}/workspace.db")
        stack.callback(gitops.workspace.close)
        yield Api(server, gitops, stack)


def _signed_in(browser, url, token, width, scheme):
    page = browser.new_context(viewport={"width": width, "height": 480}, color_scheme=scheme).new_page()
    page.goto(url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_url(url + "/")
    return page


if __name__ == "__main__":
    main()
