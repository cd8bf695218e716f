"""Stand in for an init, in a container that has none."""

import os
import signal


def reap_orphans() -> None:
    """Returns in a child, which becomes the daemon. This process passes on signals, and exits as it does.

    The first process inherits the helpers of each git that was ended, and they stay as zombies until it waits
    for them. The daemon cannot do that itself: it would take the exit codes of its own commands.
    """
    daemon = os.fork()
    if not daemon:
        return
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: os.kill(daemon, received))
    while True:
        ended, status = os.wait()
        if ended == daemon:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)
