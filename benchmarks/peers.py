"""The programs that trueup is compared with. Each is installed in a virtualenv of its own."""

import os
from pathlib import Path

# The peers would otherwise report their use to their makers.
NO_TELEMETRY = {
    "SODA_CORE_TELEMETRY_ENABLED": "false",
    "GX_ANALYTICS_ENABLED": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
}


def peer_program(peer, program="python"):
    """From the virtualenv that TRUEUP_BENCH_<PEER> names. None if it is unset."""
    virtualenv = os.environ.get(f"TRUEUP_BENCH_{peer}")
    return str(Path(virtualenv, "bin", program)) if virtualenv else None
