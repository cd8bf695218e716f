"""A source's `github_app` in the configuration file, and the settings that it loads to."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from trueup.config.fields import Text
from trueup.config.parts import Part
from trueup.documents.shapes import Shape, matching
from trueup.errors import CannotRun
from trueup.outbound import public_url
from trueup.sources.address import GitHubApp

# GitHub shows these as numbers, and templates tend to quote them.
_Id = Annotated[
    str,
    BeforeValidator(lambda written: str(written) if type(written) is int else written),
    WithJsonSchema({"type": ["integer", "string"]}),
]


class GitHubAppShape(Shape):
    id: Annotated[_Id, matching(r"[A-Za-z0-9._]+", "must be the app's id or its client id")]
    installation_id: Annotated[_Id, matching(r"[0-9]+", "must be a whole number")]
    key_file: Text
    api_url: Text | None = Field(default=None, description="By default, it follows from the source's `url`.")


def github_app_from(source: Part[Any], url: str) -> GitHubApp | None:
    if (shape := source.shape.github_app) is None:
        return None
    from trueup.sources.github_apps import api_url_for, private_key

    part: Part[GitHubAppShape] = Part(shape, source.document, (*source.at, "github_app"))
    if any(getattr(source.shape, key) for key in ("token", "token_file", "token_env", "username")):
        source.refuse("github_app", "give `github_app` or a `token` with its `username`, not both")
    api_url, (scheme, _, rest) = "", url.strip().partition("://")
    if scheme not in ("http", "https") or "@" in rest.partition("/")[0]:
        source.refuse("github_app", "a GitHub App needs an https `url` with no user in it")
    else:
        try:
            api_url = public_url(shape.api_url or api_url_for(public_url(url))).rstrip("/")
        except CannotRun as error:
            (part if shape.api_url else source).refuse("api_url" if shape.api_url else "url", str(error))
    key_file = part.file("key_file") or ""
    part.check_files("key_file", lambda: private_key(key_file))
    return GitHubApp(shape.id, shape.installation_id, key_file, api_url, source.shape.ca_file)
