"""A stand-in for DataQ of August 2026, in memory, with the habits that a publisher must allow for.

`tests/destinations/dataq/test_old_server.py` holds it and a real one to the same facts.
"""

import json
import re
import threading
import uuid
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from trueup.suites.catalog.types import default_dimension
from trueup.suites.model import THRESHOLDS

ROLES = {"admin-token": "admin", "member-token": "member"}

_KINDS = ("expectation", "freshness", "volume", "schema_drift", "anomaly", "comparison")
_TARGET_KEYS = [
    "table",
    "schema",
    "catalog",
    "namespace",
    "path",
    "file_format",
    "pattern",
    "strategy",
    "batch",
    "prefix",
    "sampling",
]
_PATCHED = ("name", "expectation_type", "config", "dimension", "engine", "source_connection_id", *THRESHOLDS)
_ID = "([0-9a-f-]{36})"


class Refusal(Exception):
    def __init__(self, status, code, message="Refused"):
        self.reply = status, {"error": {"code": code, "message": message, "detail": {}}}


def _new_id():
    return str(uuid.uuid4())


def _as_jsonb(value):
    """PostgreSQL reorders keys, spells large floats out as integers, and has no negative zero."""
    if isinstance(value, dict):
        return {key: _as_jsonb(value[key]) for key in sorted(value, key=lambda key: (len(key), key))}
    if isinstance(value, list):
        return [_as_jsonb(item) for item in value]
    if isinstance(value, float) and "e+" in repr(value):
        digits, exponent = repr(value).split("e+")
        return int(digits.replace(".", "")) * 10 ** (int(exponent) - len(digits.partition(".")[2]))
    return value + 0.0 if isinstance(value, float) else value


class OldDataQ:
    def __init__(self):
        self.users = {token: {"id": _new_id(), "role": role} for token, role in ROLES.items()}
        self.connections, self.suites, self.schedules = {}, {}, {}
        self.checks, self.versions = {}, {}  # by suite id and then id; by check id
        self.events = []
        self.shared = set()  # ids of suites that every member may edit
        self._lock = threading.Lock()
        check = f"/suites/{_ID}/checks/{_ID}"
        self._routes = [
            ("GET", "/connections", lambda: list(self.connections.values())),
            ("POST", "/connections", self._create_connection),
            ("GET", "/suites", lambda: list(self._visible().values())[::-1]),
            ("POST", "/suites/import", self._import),
            ("POST", "/suites/validate", self._not_allowed),
            ("GET", f"/suites/{_ID}", self._suite),
            ("PATCH", f"/suites/{_ID}", self._update_suite),
            ("DELETE", f"/suites/{_ID}", self._delete_suite),
            ("GET", f"/suites/{_ID}/checks", lambda suite: list(self._checks_of(suite).values())),
            ("GET", f"/suites/{_ID}/export", lambda suite: {"checks": list(self._checks_of(suite).values())}),
            ("POST", f"/suites/{_ID}/checks", self._create_check),
            ("GET", check, self._check),
            ("PATCH", check, self._update_check),
            ("DELETE", check, self._delete_check),
            (
                "GET",
                f"{check}/versions",
                lambda suite, id_: self.versions[self._check(suite, id_)["id"]][::-1],
            ),
            ("POST", rf"{check}/versions/(\d+)/restore", self._restore),
            ("GET", "/schedules", self._list_schedules),
            ("POST", "/schedules", self._create_schedule),
            ("GET", f"/schedules/{_ID}", self._schedule),
            ("PATCH", f"/schedules/{_ID}", self._update_schedule),
            ("DELETE", f"/schedules/{_ID}", self._delete_schedule),
            ("GET", "/admin/audit-events", self._list_events),
        ]

    def __call__(self, method, target, headers, content):
        """The status and the body of the reply."""
        with self._lock:
            try:
                status, data = self._route(method, urlsplit(target), headers, content)
            except Refusal as refusal:
                status, data = refusal.reply
            return status, b"" if data is None else json.dumps(data).encode()

    def _route(self, method, url, headers, content):
        self.user = self.users.get(headers.get("Authorization", "").removeprefix("Bearer "))
        if not self.user:
            raise Refusal(401, "invalid_api_key")
        self.query, self.body = dict(parse_qsl(url.query)), json.loads(content or "null")
        self.request_id = headers.get("X-Request-ID") or uuid.uuid4().hex
        for verb, pattern, handle in self._routes:
            if verb == method and (found := re.fullmatch(f"/api/v1{pattern}", url.path)):
                creates = method == "POST" and handle != self._restore
                return 201 if creates else 204 if method == "DELETE" else 200, handle(*found.groups())
        raise Refusal(404, "http_error", "Not Found")

    def _not_allowed(self):
        raise Refusal(405, "http_error", "Method Not Allowed")

    def _audit(self, action, before, after):
        self.events.append(
            {
                "id": _new_id(),
                "occurred_at": datetime.now(UTC).isoformat(),
                "action": action,
                "entity_type": action.partition(".")[0],
                "entity_id": (after or before)["id"],
                "actor_user_id": self.user["id"],
                "request_id": self.request_id,
                "before": before and dict(before),
                "after": after and dict(after),
            }
        )

    def _list_events(self):
        if self.user["role"] != "admin":
            raise Refusal(403, "workspace_role_required")
        since = datetime.fromisoformat(self.query.get("since", "2000-01-01T00:00:00Z"))
        found = [each for each in self.events if since <= datetime.fromisoformat(each["occurred_at"])]
        found = [each for each in found if self.query.get("entity_type") in (None, each["entity_type"])]
        found.sort(key=lambda event: (event["occurred_at"], event["id"]), reverse=True)
        start = int(self.query.get("offset", 0))
        end = start + min(int(self.query.get("limit", 50)), 200)
        return {"events": found[start:end], "total": len(found), "truncated": end < len(found)}

    def _create_connection(self):
        connection = {"id": _new_id(), **{key: self.body[key] for key in ("name", "type", "env", "config")}}
        self.connections[connection["id"]] = connection
        return connection

    def _may_see(self, suite):
        return self._shown(suite)["my_permission"] is not None

    def _shown(self, suite):
        held = {
            "owner": suite["created_by"] == self.user["id"],
            "admin": self.user["role"] == "admin",
            "edit": suite["id"] in self.shared,
        }
        return suite | {"my_permission": next((level for level in held if held[level]), None)}

    def _visible(self):
        return {id_: self._shown(suite) for id_, suite in self.suites.items() if self._may_see(suite)}

    def _suite(self, id_):
        if id_ not in self.suites or not self._may_see(self.suites[id_]):
            raise Refusal(404, "suite_not_found")
        return self._shown(self.suites[id_])

    def _target(self, given):
        target = {key: given[key] for key in _TARGET_KEYS if given.get(key) is not None}
        if not target.keys() & {"table", "path", "pattern"}:
            raise Refusal(422, "suite_target_invalid")
        if target.get("file_format") == "json":
            raise Refusal(422, "validation_error")
        return target

    def _create_suite(self, given, checks):
        suite = {
            "id": _new_id(),
            "name": given["name"],
            "description": given.get("description"),
            "connection_id": self.body["connection_id"],
            "target": None,
            "column_policy": None,
            "created_by": self.user["id"],
        }
        built = [self._new_check(suite["id"], check) for check in checks]
        self.suites[suite["id"]], self.checks[suite["id"]] = suite, {}
        for check in built:
            self._save(check)
        self._audit("suite.import", None, suite)
        return self._shown(suite)

    def _import(self):
        ids = {(each["name"], each["env"]): each["id"] for each in self.connections.values()}
        checks = self.body["document"].get("checks", [])
        for check in checks:
            if source := check.get("source_connection"):
                check["source_connection_id"] = ids[source["name"], source["env"]]
        return self._create_suite(self.body["document"], checks)

    def _update_suite(self, id_):
        before = self._suite(id_)
        changes = {key: self.body[key] for key in ("name", "description") if self.body.get(key) is not None}
        if self.body.get("target") is not None:
            changes["target"] = self._target(self.body["target"])
        self.suites[id_] |= changes
        self._audit("suite.update", before, self.suites[id_])
        return self._suite(id_)

    def _delete_suite(self, id_):
        self._audit("suite.delete", self._suite(id_), None)
        del self.suites[id_], self.checks[id_]
        self.schedules = {key: each for key, each in self.schedules.items() if each["suite_id"] != id_}

    def _checks_of(self, suite_id):
        return self.checks[self._suite(suite_id)["id"]]

    def _check(self, suite_id, id_):
        if id_ not in self._checks_of(suite_id):
            raise Refusal(404, "check_not_found")
        return self.checks[suite_id][id_]

    def _new_check(self, suite_id, given):
        check = {"id": _new_id(), "suite_id": suite_id, "kind": given.get("kind", "expectation")}
        check |= {key: given.get(key) for key in _PATCHED}
        check["engine"] = given.get("engine", "gx")
        if "dimension" not in given:
            check["dimension"] = default_dimension(check["expectation_type"])
        return self._valid(check)

    def _valid(self, check):
        limits = {key: float(check[key]) for key in THRESHOLDS if check[key] is not None}
        if check["kind"] not in _KINDS or list(limits.values()) != sorted(limits.values()):
            raise Refusal(422, "check_config_invalid", f"check {check['name']!r} is invalid")
        return check | limits | {"config": _as_jsonb(check["config"] or {})}

    def _save(self, check):
        self.checks[check["suite_id"]][check["id"]] = check
        versions = self.versions.setdefault(check["id"], [])
        versions.append({key: check[key] for key in ("kind", *_PATCHED)} | {"version_no": len(versions) + 1})
        return check

    def _create_check(self, suite_id):
        given = {key: value for key, value in self.body.items() if value is not None}
        check = self._save(self._new_check(self._suite(suite_id)["id"], given))
        self._audit("check.create", None, check)
        return check

    def _change_check(self, before, changes):
        after = self._valid(before | changes)
        if after == before:
            return before
        self._audit("check.update", before, after)
        return self._save(after)

    def _update_check(self, suite_id, id_):
        changes = {key: self.body[key] for key in _PATCHED if self.body.get(key) is not None}
        return self._change_check(self._check(suite_id, id_), changes)

    def _restore(self, suite_id, id_, number):
        check = self._check(suite_id, id_)
        return self._change_check(check, {key: self.versions[id_][int(number) - 1][key] for key in _PATCHED})

    def _delete_check(self, suite_id, id_):
        self._audit("check.delete", self._check(suite_id, id_), None)
        del self.checks[suite_id][id_], self.versions[id_]

    def _list_schedules(self):
        suites = self._visible().keys()
        suites = suites & {self.query["suite_id"]} if "suite_id" in self.query else suites
        return [each for each in self.schedules.values() if each["suite_id"] in suites][::-1]

    def _create_schedule(self):
        schedule = {"id": _new_id(), "timezone": "UTC", "enabled": True} | self.body
        self._suite(schedule["suite_id"])
        self.schedules[schedule["id"]] = schedule
        self._audit("schedule.create", None, schedule)
        return schedule

    def _schedule(self, id_):
        if id_ not in self.schedules:
            raise Refusal(404, "schedule_not_found")
        return self.schedules[id_]

    def _update_schedule(self, id_):
        before = self._schedule(id_)
        self.schedules[id_] = before | {key: value for key, value in self.body.items() if value is not None}
        self._audit("schedule.update", before, self.schedules[id_])
        return self.schedules[id_]

    def _delete_schedule(self, id_):
        self._audit("schedule.delete", self._schedule(id_), None)
        del self.schedules[id_]
