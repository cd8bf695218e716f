import asyncio
import threading

from trueup.workspace.change_stamps import ChangeStamps


def test_closing_the_workspace_leaves_a_reading_in_hand_its_connection(gitops):
    """Closing a driver's connection under another thread's query can crash the interpreter."""
    stamps = ChangeStamps(gitops.workspace)
    query = stamps._query

    async def closed_meanwhile(driver):
        closing = threading.Thread(target=gitops.workspace.close)
        closing.start()
        closing.join()
        return await query(driver)

    stamps._query = closed_meanwhile
    assert asyncio.run(stamps.read()) is not None
