"""How many requests are worked on at once, and how many bodies are in memory, for each caller and in all."""

import gc
from asyncio import Semaphore
from contextlib import AsyncExitStack, nullcontext

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Scope, Send

from trueup.api.calls import Work
from trueup.api.receiving import MEDIUM_BYTES, Incoming
from trueup.api.turns import Turns
from trueup.services.session import Caller

# Nobody is left to hear the answer, and nothing else would come of it.
_DROPPED_WITH_ITS_CLIENT = ("read", "rules", "plan")
# Only the garbage collector frees a compiled schema, or an error's traceback and the parsed body in it.
_BYTES_BETWEEN_COLLECTIONS = 1024 * 1024


class Admission:
    """A turn is the right to have a request worked on. Each kind of work has its own, and admins have more.

    All turns together are fewer than the 40 threads and the 30 connections to PostgreSQL, so a request
    that has its turn finds both. More would not be faster: they share one interpreter.
    """

    def __init__(self) -> None:
        self._turns: dict[Work, Turns] = {
            "read": Turns(6, each=3, longest_line=500),
            "write": Turns(4, each=2, longest_line=250),
            "rules": Turns(2, each=1, longest_line=100),  # as many as there are processes for rules
            "plan": Turns(2, each=1, longest_line=100),
            "steer": Turns(1, each=1, longest_line=250),
            "rollback": Turns(1, each=1, longest_line=100),  # apart, because it waits for git
            "lease": Turns(2, each=1, longest_line=500),
        }
        self._admins_turns = self._turns | {
            "read": Turns(3, each=3, longest_line=500),
            "write": Turns(2, each=2, longest_line=250),
            "steer": Turns(2, each=2, longest_line=250),
        }
        # Parsed, a body can be 30 times its size.
        self._medium_bodies = Turns(2, each=1, longest_line=100)
        self._large_bodies = Turns(1, each=1, longest_line=100)
        self._large_arrivals = Semaphore(4)
        self._strangers_bodies = Turns(2, each=2, longest_line=50)
        self._strangers = Turns(2, each=2, longest_line=500)
        self._at_the_provider = Turns(4, each=3, longest_line=100)
        self._probes = {"/readyz": Semaphore(1), "/metrics": Semaphore(1)}
        self._uncollected_bytes = 0

    async def serve(
        self, caller: Caller, work: Work, body: Incoming, app: ASGIApp, scope: Scope, send: Send
    ) -> None:
        turns = (self._admins_turns if caller.has("admin") else self._turns)[work]
        if body.is_small:
            async with turns.own(caller.name):
                reply = await self._reply_of(app, scope, body, work, turns.shared)
                await _send(reply, send)
            return
        is_large = body.most_bytes > MEDIUM_BYTES
        bodies = self._large_bodies if is_large else self._medium_bodies
        async with bodies.own(caller.name):
            async with self._large_arrivals if is_large else nullcontext():
                await body.read_rest()
                async with turns.own(caller.name), bodies.shared:
                    reply = await self._reply_of(app, scope, body, work, turns.shared)
            await _send(reply, send)

    async def serve_stranger(self, body: Incoming, app: ASGIApp, scope: Scope, send: Send) -> None:
        """For a caller known only by an address, which may be a proxy's. No large body is parsed."""
        if (turn := self._probes.get(scope["path"])) is not None:
            await _send(await self._reply_of(app, scope, body, "read", turn), send)
            return
        address = (scope.get("client") or ("",))[0]
        async with AsyncExitStack() as held:
            if not body.is_small:
                await held.enter_async_context(self._strangers_bodies.own(address))
                await held.enter_async_context(self._strangers_bodies.shared)
                await body.read_rest()
            async with self._strangers.own(address):
                reply = await self._reply_of(app, scope, body, "write", self._strangers.shared)
        await _send(reply, send)

    async def serve_sign_in(self, body: Incoming, app: ASGIApp, scope: Scope, send: Send) -> None:
        """It has turns of its own, so that a slow identity provider delays no hook or sign-in by token."""
        async with self._at_the_provider.own((scope.get("client") or ("",))[0]):
            reply = await self._reply_of(app, scope, body, "read", self._at_the_provider.shared)
        await _send(reply, send)

    async def _reply_of(
        self, app: ASGIApp, scope: Scope, body: Incoming, work: Work, turn: Semaphore
    ) -> list[Message]:
        """The reply is sent later, so that a client that does not read it holds no shared turn."""
        reply: list[Message] = []

        async def keep(message: Message) -> None:
            reply.append(message)

        async with turn:
            if work in _DROPPED_WITH_ITS_CLIENT and await body.is_abandoned():
                raise ClientDisconnect
            await app(scope, body.replay, keep)
        holds_a_schema = not body.is_small and work != "rules" and scope["path"].startswith("/apis/")
        if holds_a_schema or reply[0]["status"] >= 400:
            self._uncollected_bytes += body.size
            if self._uncollected_bytes > _BYTES_BETWEEN_COLLECTIONS:
                self._uncollected_bytes = 0
                gc.collect()
        return reply


async def _send(reply: list[Message], send: Send) -> None:
    """Returns when the client has taken it: the server holds a last, empty piece back until then."""
    for message in reply:
        await send({**message, "more_body": True})
    await send({"type": "http.response.body"})
