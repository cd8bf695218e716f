"""The short form of `benchmarks/soak.py`."""

from tests.soak.driver import soaking


def test_nothing_is_lost_or_leaked_through_commits_edits_and_mishaps(request, tmp_path, database_url):
    postgres = request.getfixturevalue("postgres") if database_url.startswith("postgresql") else None
    with soaking(tmp_path, database_url, seed=1, postgres=postgres) as soak:
        soak.verify()
        soak.kill_daemon()
        before = soak.usage()
        for action in (*soak.routine, *soak.mishaps):
            action()
            for _ in range(2):
                soak.step()
        soak.verify()
        after = soak.usage()

    assert after.children == 0
    assert after.descriptors <= before.descriptors + 8  # the pool of connections may have filled
