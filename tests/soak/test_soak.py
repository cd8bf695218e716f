"""The short form of `benchmarks/soak.py`."""

from tests.soak.driver import soaking


def test_nothing_is_lost_done_twice_or_leaked_through_work_and_mishaps(request, tmp_path, database_url):
    postgres = request.getfixturevalue("postgres") if database_url.startswith("postgresql") else None
    with soaking(tmp_path, database_url, seed=1, postgres=postgres) as soak:
        for kill in soak.kills:
            kill()
        soak.verify()
        before = soak.growth.usage()
        for actions in (soak.routine, soak.mishaps, soak.outages):
            for action in (each for each in actions if each != soak.verify):
                action()
            soak.verify()
        after = soak.growth.usage()

    assert after.descriptors <= before.descriptors + 16  # the pools of connections may have filled
    assert after.threads <= before.threads + 4  # and those of threads
    assert after.series <= before.series
