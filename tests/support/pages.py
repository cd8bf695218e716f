"""The dashboard's pages as a client without JavaScript reads them."""

import html
import re
from html.parser import HTMLParser

import pytest

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

_EMPTY_ELEMENTS = {"meta", "link", "input", "option"}


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.elements, self._open, self._texts = response, [], [], []
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in _EMPTY_ELEMENTS:
            self._open.append((tag, dict(attributes).get("id")))

    def handle_endtag(self, tag):
        if tag not in _EMPTY_ELEMENTS:
            assert self._open.pop()[0] == tag, f"</{tag}> closes something else in {self.response.url}"
        if tag in ("td", "th", "dt", "dd", "p", "li"):
            self.handle_data(" ")

    def handle_data(self, text):
        self._texts.append(({id_ for _, id_ in self._open}, text))

    def text(self, within="main"):
        """Of the element with that id."""
        return " ".join("".join(text for ids, text in self._texts if within in ids).split())

    def links(self, **attributes):
        return [its["href"] for tag, its in self.elements if tag == "a" and attributes.items() <= its.items()]

    def link(self, words):
        found = re.search(rf'<a [^>]*?href="([^"]*)"[^>]*>{re.escape(words)}<', self.response.text)
        return html.unescape(found[1])

    def posts_to(self):
        return [its["action"] for tag, its in self.elements if its.get("method") == "post"]

    def field(self, name):
        return next(its["value"] for _, its in self.elements if its.get("name") == name)


def opened(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.text
    return Page(response)


def signed_in(api, role, user=None):
    """A client with the cookie, and no Authorization header."""
    client = api.client(None)
    assert client.post("/sign-in", data={"token": api.token(user or role, role)}).status_code == 303
    return client


def one_of_each(pages):
    """Of the addresses that `crawl` found, one for each route and set of parameters."""

    def shape(path):
        route, _, query = path.partition("?")
        names = sorted(each.partition("=")[0] for each in query.split("&"))
        segments = route.split("/")
        return segments[1], *(() if segments[1] == "contracts" else segments[3::2]), len(segments), *names

    return list({shape(path): path for path in reversed(pages)}.values())[::-1]


def crawl(client, start="/"):
    """Every page that links lead to, less most filterings of the audit log."""
    pages, pending = {}, [start]
    while pending:
        path = pending.pop().partition("#")[0]
        is_more_audit = path.startswith("/audit?") and sum(seen.startswith("/audit?") for seen in pages) > 3
        if path.startswith("/") and path not in (*pages, "/docs") and not is_more_audit:
            response = client.get(path)
            assert response.status_code in (200, 404), f"{path}: {response.text}"
            if "content-disposition" not in response.headers:  # a download is no page
                pages[path] = Page(response)
                pending += pages[path].links()
    return pages
