"""What a request's method and path tell before its body is read: the work that it is, and who may ask.

The services still decide who may do what. A role here spares the server a body that they would refuse, and
tells a caller of a lacking role before any fault in the request.
"""

import re
from typing import Literal, NamedTuple

from trueup.services.session import Rank

Work = Literal["read", "write", "rules", "plan", "steer", "rollback", "lease"]

READS = ("GET", "HEAD")


class Call(NamedTuple):
    work: Work
    role: Rank = "viewer"
    # Nobody below a member may edit a suite, but whether they hear 403 or 404 depends on the suite.
    edits_a_suite: bool = False


_COMMAND = "POST /api/v1/commands/"
_SOURCE = "POST (/api/v1)?/(sources|destinations)/[^/]+"  # the dashboard's forms too
_SUITES = "POST /api/v1/suites"
_REGISTRY = "/apis/registry/v3"
_AN_ADMIN: Rank = "narrowed admin"  # the least rank that an admin can have

# By a pattern for `METHOD PATH`. The first match wins.
_CALLS = {
    f"GET /sources/[^/]+/rollback|{_SOURCE}/rollback/plan|{_COMMAND}rollbacks.plan_rollback": Call(
        "plan", _AN_ADMIN
    ),
    "(GET|HEAD) .*|POST /apis/ccompat/.*|POST /sign-in": Call("read"),
    "POST /sign-out": Call("write"),
    f"{_SOURCE}/(holds/[^/]+/)?approve|{_COMMAND}sources.approve": Call("steer", "member"),
    f"({_SOURCE}/|{_COMMAND}sources.)(suspend|resume)": Call("steer", _AN_ADMIN),
    f"{_SOURCE}/rollback|{_COMMAND}rollbacks.rollback": Call("rollback", _AN_ADMIN),
    f"{_SOURCE}/plan|{_COMMAND}passes.plan": Call("plan", "planner"),
    f"{_SOURCE}/sync|{_SUITES}(/import)?|{_COMMAND}suite_documents.import_suite": Call("write", "member"),
    f"{_SUITES}/validate|{_COMMAND}suite_documents.validate": Call("read", "member"),
    f"({_SUITES}/[^/]+/|{_COMMAND}suites.)(suspend|resume)": Call("steer", edits_a_suite=True),
    r"\w+ /api/v1/suites/.*|POST /suites/[^/]+/run": Call("write", edits_a_suite=True),
    f"POST {_REGISTRY}/groups/.*/contract/(execute|migrate)": Call("rules"),
    f"POST {_REGISTRY}/search/versions": Call("read"),
    f"(PUT|DELETE) {_REGISTRY}/admin/.*|(POST|DELETE) /api/v1/connections.*": Call("write", "admin"),
    f"(POST|PUT|DELETE) {_REGISTRY}/groups/.*": Call("write", "member"),
    f"{_COMMAND}runners.renew": Call("lease", "member"),
    f"{_COMMAND}runners.finish": Call("write", "member"),
    f"{_COMMAND}sinks.skip": Call("steer", "admin"),
    f"{_COMMAND}tokens.revoke": Call("steer"),
    f"{_COMMAND}audit.verify": Call("plan", "admin"),
    f"{_COMMAND}(runners.claim|tokens.create)": Call("write", _AN_ADMIN),
    f"{_COMMAND}(sources.release|destinations.forget)": Call("write", "admin"),
    rf"{_COMMAND}(\w+.(report|apply|begin|rebaseline))": Call("write", edits_a_suite=True),
    f"{_COMMAND}dbt_results.with_checks": Call("read", edits_a_suite=True),
    f"{_COMMAND}.*": Call("read"),
    ".*": Call("write"),
}
_PATTERNS = [(re.compile(pattern, re.DOTALL), call) for pattern, call in _CALLS.items()]


def call_of(method: str, path: str) -> Call:
    request = f"{method} {path}"
    return next(call for pattern, call in _PATTERNS if pattern.fullmatch(request))
