"""The registry itself, and its groups. A group exists while it holds a contract."""

from importlib.metadata import version
from operator import attrgetter
from typing import Literal

from fastapi import APIRouter, Response

from trueup.api.describing import returns
from trueup.api.registry.replies import GroupMetaData, Reply, stamps
from trueup.api.registry.requests import Paged
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.services import contracts
from trueup.services.contracts import Group
from trueup.services.registry import catalog

router = APIRouter()

_ORDERS = {"groupId": "group_id", "createdOn": "created_at", "modifiedOn": "updated_at"}


class SystemInfo(Reply):
    name: str
    description: str
    version: str


class GroupSearchResults(Reply):
    groups: list[GroupMetaData]
    count: int


@router.get("/system/info", **returns(SystemInfo))
def get_system_info() -> Response:
    return reply(SystemInfo("trueup", "Data contracts, kept true to git", version("trueup")))


@router.get("/groups", **returns(GroupSearchResults))
def list_groups(
    session: Authorized, paging: Paged, orderby: Literal["groupId", "createdOn", "modifiedOn"] = "groupId"
) -> Response:
    groups = sorted(
        contracts.list_groups(session), key=attrgetter(_ORDERS[orderby]), reverse=paging.descending
    )
    page = groups[paging.offset : paging.offset + paging.limit]
    return reply(GroupSearchResults([_group_reply(group) for group in page], len(groups)))


@router.get("/groups/{group_id}", **returns(GroupMetaData))
def get_group(session: Authorized, group_id: str) -> Response:
    return reply(_group_reply(catalog.get_group(session, group_id=group_id)))


def _group_reply(group: Group) -> GroupMetaData:
    return GroupMetaData(group_id=group.group_id, **stamps("", group.created_at, "", group.updated_at))
