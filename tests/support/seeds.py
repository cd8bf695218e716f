"""Which seeds the property tests play. TRUEUP_TEST_SEEDS=100-400 asks for 100 to 399."""

import os

_span = os.environ.get("TRUEUP_TEST_SEEDS")
ASKED_SEEDS = range(*map(int, _span.split("-"))) if _span else None
