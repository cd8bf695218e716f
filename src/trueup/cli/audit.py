"""`trueup audit`."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
from msgspec import json

from trueup.batches import batched
from trueup.cli.options import (
    Call,
    chosen_format,
    json_option,
    option,
    team_option,
    was_typed,
    with_workspace,
)
from trueup.cli.output import INVALID, count, echo, print_json, print_json_lines, print_table, when
from trueup.documents.json_values import LARGEST
from trueup.documents.spreadsheets import as_text, write_csv

_SHOWN_BY_DEFAULT = 50
_OF_DATA = ("actor", "cause", "source", "name", "check", "path", "fields", "revision", "author")
_OF_SOME_DATA = ("requested_by", "approved_by", "hold", "reason", "codes")
_LAST = ("team", "token")
_COLUMNS = ("seq", "time", "type", "resource_id", *_OF_DATA, *_OF_SOME_DATA, "other", "hash", *_LAST)


@click.command()
@click.argument("action", required=False, type=click.Choice(["verify"]), metavar="[verify]")
@option("--after", of="audit", type=click.IntRange(0, LARGEST), help="Only events with a higher number.")
@option(
    "--limit",
    of="audit",
    type=click.IntRange(1, LARGEST),
    help=f"At most this many.  [default: all; a table without --after or --since: {_SHOWN_BY_DEFAULT}]",
)
@option("--name", of="audit", help="Only this source's.")
@option("--resource", of="audit", metavar="NAME", help="Only this resource's, by name or id.")
@option("--env", of="audit", help="The env of --resource, if its name is in several.")
@option("--since", of="audit", metavar="TIME", help="A date or time (UTC), or how long ago, such as 24h.")
@option("--until", of="audit", metavar="TIME", help="The same. A date takes in its whole day.")
@option("--actor", of="audit", help="Only this actor's.")
@team_option("audit")
@option("--token-id", of="audit", metavar="ID", help="Only what this token, or this identity, did.")
@option("--author", of="audit", help="Only this commit author's, by name or address, or a part of one.")
@option(
    "--cause",
    of="audit",
    type=click.Choice(["commit", "drift", "rollback", "api", "run", "config"]),
    help="Only those with this cause.",
)
@option(
    "--anchor", metavar="HASH", help="For `verify`: a hash, kept elsewhere, that the log must still hold."
)
@option(
    "--format",
    "format_",
    of="audit",
    type=click.Choice(["text", "csv", "json"]),
    default="text",
    help="csv is safe to open in a spreadsheet.",
)
@json_option
@with_workspace
def audit(
    call: Call,
    action: str | None,
    after: int | None,
    limit: int | None,
    anchor: str | None,
    format_: str,
    as_json: bool,
    **only: Any,
) -> int:
    """Show audit events, or `verify` that the log is whole."""
    from trueup.services import audit as log
    from trueup.workspace.audit import Filter

    chosen = chosen_format(format_, as_json)
    if action:
        return _verify(call, anchor, chosen == "json")
    if was_typed("anchor"):
        raise click.UsageError("--anchor goes with `trueup audit verify`")
    if was_typed("env") and not only["resource"]:
        raise click.UsageError("--env goes with --resource; --name picks the events of an env's source")
    since, until = log.period(only["since"], only["until"])
    resource = only["resource"] and call(
        log.resource_id, name=only["resource"], env=only["env"], source=only["name"]
    )
    as_given = {field: only[field] for field in ("actor", "cause", "team", "author")}
    wanted = Filter(only["name"], resource, since=since, until=until, token=only["token_id"], **as_given)

    def events(**paging: Any) -> Iterator[dict[str, Any]]:
        while page := call(log.events, only=wanted, **paging):
            yield from page
            paging["before" if paging.get("newest_first") else "after"] = page[-1]["seq"]

    if chosen == "json":
        for page in batched(islice(events(after=after or 0), limit)):
            print_json_lines(json.Encoder().encode_lines(page))
            sys.stdout.flush()
        return 0
    if chosen == "csv":
        write_csv(sys.stdout, _COLUMNS, map(_record, islice(events(after=after or 0), limit)))
        return 0
    if after is None and since is None:
        last = limit or _SHOWN_BY_DEFAULT
        shown = list(islice(events(limit=last, newest_first=True), last))[::-1]
    else:
        shown = list(islice(events(after=after or 0), limit))
    headers = ["seq", "time (UTC)", "event", "actor", "cause", "revision", "by", "team", "what"]
    print_table(headers, map(_row, shown), unless_empty=["team"])
    if not shown:
        _note_unknown(call, team=wanted.team, token=wanted.token, actor=wanted.actor, source=wanted.source)
    return 0


def _note_unknown(call: Call, **exact: Any) -> None:
    """An empty table must not pass for "it did nothing" when the name is mistyped."""
    from trueup.services import audit as log
    from trueup.workspace.audit import Filter

    for field, value in exact.items():
        if value and not call(log.events, only=Filter(**{field: value}), limit=1):
            echo(
                f"No event at all has the {field} `{value}`. It must be spelled exactly, and in full.",
                err=True,
            )


def _verify(call: Call, anchor: str | None, as_json: bool) -> int:
    from trueup.services import audit as log

    verdict = call(log.verify, anchor=anchor)
    if as_json:
        print_json(verdict)
    elif verdict.ok:
        echo(f"The log is whole: {count(verdict.count, 'event')}. Last hash: {verdict.head or 'none'}")
    else:
        echo(f"The log is not whole: {verdict.problem}", fg="red")
    return 0 if verdict.ok else INVALID


def _record(event: dict[str, Any]) -> list[object]:
    data = dict(event["data"])
    values = [data.pop(key, None) or "" for key in (*_OF_DATA, *_OF_SOME_DATA)]
    cells = [as_text(" ".join(value) if isinstance(value, list) else str(value)) for value in values]
    last = [as_text(data.pop(key, None) or "") for key in _LAST]
    other = {key: value for key, value in data.items() if value is not None}
    cells.append(as_text(json.encode(other).decode()) if other else "")
    first = event["seq"], event["time"], event["type"], event.get("subject", "")
    return [*first, *cells, event["hash"], *last]


def _row(event: dict[str, Any]) -> list[object]:
    from trueup.services.audit_wording import details, subject

    data = event["data"]
    what = " / ".join(filter(None, (subject(event), data.get("check"))))
    detail = details(event)
    about = f"{what} ({detail})" if what and detail else what or detail
    people = (
        data["author"] or data.get("requested_by"),
        (by := data.get("approved_by")) and f"approved by {by}",
        (token := data.get("token")) and f"token {token}",
    )
    return [
        event["seq"],
        when(event["time"]),
        event["type"],
        data["actor"],
        data["cause"],
        (data["revision"] or "")[:10],
        ", ".join(person.partition(" <")[0] for person in people if person),
        data.get("team"),
        about,
    ]
