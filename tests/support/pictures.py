"""Pictures of the dashboard and of the terminal.

python -m tests.support.pictures manual         those of the README and the manual, into docs/images
python -m tests.support.pictures every FOLDER   every page: wide and narrow, light and dark
"""

import io
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from benchmarks.dashboard import LARGE, Site
from tests.support import showcase
from tests.support.api import Api, serving
from tests.support.browser import chromium
from tests.support.harness import GitOps
from tests.support.pages import crawl, one_of_each, opened

ROOT = Path(__file__).parents[2]
IMAGES = ROOT / "docs" / "images"
WIDTHS = {"wide": 1280, "narrow": 360}
WORKSPACES = ("empty", "typical", "large")
TERMINAL = """<pre style="width: 100ch; margin: 0; padding: 14px 18px; white-space: pre-wrap;
font: 13px/1.35 'DejaVu Sans Mono', monospace; color: {foreground}; background: {background}">{code}</pre>"""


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
        page = browser.new_context(device_scale_factor=2).new_page()
        for name, html in _terminal_scenes().items():
            page.set_content(html)
            page.locator("pre").screenshot(path=IMAGES / f"{name}.png")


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


def _terminal_scenes():
    """What the README shows: a plan with a hold, and a failing check, on a copy of the example."""
    with TemporaryDirectory(prefix="trueup-") as folder:
        shutil.copytree(ROOT / "examples/repository", folder, dirs_exist_ok=True)
        shutil.copytree(ROOT / "examples/data/warehouse", Path(folder, "data"))
        _in_a_terminal("trueup sync .", folder, exits=0)

        with Path(folder, "data/core/stations.csv").open("a") as stations:
            stations.write("SE-005,Nowhere,XX,20\n")
        command = "trueup check suites/stations.yaml --datasource warehouse=data"
        check = _in_a_terminal(command, folder, exits=2)

        suite = Path(folder, "suites/stations.yaml")
        suite.write_text(suite.read_text().replace("max_rows: 40", "max_rows: 60"))
        shutil.rmtree(Path(folder, "contracts/order-created"))
        return {
            "plan": _in_a_terminal("trueup plan . --prune --show-values", folder, exits=3),
            "check": check,
        }


def _in_a_terminal(command, folder, exits):
    """The command and its output as HTML. It writes to a pseudo-terminal, so the colours are its own."""
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TRUEUP_")}
    arguments = [sys.executable, "-m", *shlex.split(command)]
    printed = b""
    with subprocess.Popen(
        arguments, cwd=folder, env=environment, stdout=theirs, stderr=subprocess.PIPE
    ) as run:
        os.close(theirs)
        with (
            open(ours, "rb", buffering=0) as terminal,
            suppress(OSError),
        ):  # how Linux says that it has closed
            while chunk := terminal.read(4096):
                printed += chunk
        complaints = run.stderr.read()
    assert run.returncode == exits, (printed, complaints)
    console = Console(record=True, file=io.StringIO(), soft_wrap=True)
    console.print(Text(f"$ {command}", style="bold"))
    console.print(Text.from_ansi(printed.decode().replace("\r\n", "\n").rstrip()))
    return console.export_html(theme=MONOKAI, code_format=TERMINAL, inline_styles=True)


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
