"""What every HTTP client of ours checks first. Callers word the refusal: a URL or a token can be a secret."""

import httpx


def http_url(text: str) -> httpx.URL | None:
    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def bearer_header(token: str) -> dict[str, str] | None:
    token = token.strip()
    return {"Authorization": f"Bearer {token}"} if token and token.isascii() and token.isprintable() else None
