import asyncio

from trueup.api.turns import Turns


def test_callers_take_turns_and_a_full_queue_still_takes_a_newcomer():
    turns, order = Turns(1, each=1, longest_line=5), []

    async def ask(caller):
        async with turns.own(caller), turns.shared:
            await asyncio.sleep(0)
            order.append(caller)

    async def all_ask():
        return await asyncio.gather(*map(ask, "aaaaaabbbbbccccc"), return_exceptions=True)

    assert [at for at, error in enumerate(asyncio.run(all_ask())) if error] == [5, 15]
    assert "".join(order) == "abcabcabcabcab"
