"""The short form of the benchmark."""

from benchmarks.greedy import under_greed


def test_under_ten_greedy_clients_passes_go_on_and_an_admin_is_answered():
    def all_were_served(outcome):
        return len(outcome.commits_seconds) >= 2 and sum(map(bool, outcome.statuses.values())) == 8

    outcome = under_greed(0, 20, all_were_served)
    assert {status for each in outcome.statuses.values() for status in each} <= {
        "200",
        "201",
        "403",
        "404",
        "422",
    }
    assert outcome.peak_mb < 600
