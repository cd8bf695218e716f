import gc
import warnings

import pytest

from tests.serdes.shop import TOKEN
from tests.support.daemon import eventually, running_daemon
from tests.support.rulebooks import contract_files, field, record, rule
from trueup.serdes import Deserializer, RegistryError, RuleFailed, SerdeError, Serializer

FIRST, SECOND = record(n="int"), record(n="int", note=field("string", default=""))


def in_folder(files):
    return {f"contracts/{path}": text for path, text in files.items()}


def rejects(serialize, data):
    try:
        serialize(data)
    except RuleFailed:
        return True


def test_a_client_that_is_dropped_leaves_no_socket_open(server):
    gc.collect()
    with warnings.catch_warnings(record=True, action="always", category=ResourceWarning) as caught:
        Deserializer(server.url, TOKEN)(Serializer(server.url, TOKEN, "shop", "reader")({"ok": True}))
        gc.collect()
    assert [str(each.message) for each in caught if each.category is ResourceWarning] == []


def test_clients_follow_git_and_outlive_the_server(repo):
    repo.commit(in_folder(contract_files("c", "AVRO", FIRST, SECOND) | contract_files("gone", "AVRO", FIRST)))
    with running_daemon(repo.url, "--interval", "1s", "--prune", env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon:
        daemon.wait_for_pass()
        contract = daemon.url, TOKEN, "shop", "c"
        serialize, deserialize = Serializer(*contract, cache_ttl=0), Deserializer(*contract, cache_ttl=0)
        old, new = Serializer(*contract, version="1")({"n": 1}), serialize({"n": -1})
        orphan = Serializer(daemon.url, TOKEN, "shop", "gone")({"n": 2})
        assert deserialize(new) == {"n": -1, "note": ""}

        changed = contract_files("c", "AVRO", FIRST, SECOND, rules=[rule("positive", "n > 0")])
        repo.commit(in_folder(changed | {"gone.yaml": None}))
        eventually(lambda: rejects(serialize, {"n": -1}))
        with pytest.raises(SerdeError, match="does not know it"):
            Serializer(daemon.url, TOKEN, "shop", "gone")({"n": 2})
        assert Deserializer(daemon.url, TOKEN)(orphan) == {"n": 2}

        daemon.stop()
        assert rejects(serialize, {"n": -1})
        assert deserialize(serialize({"n": 3})) == {"n": 3, "note": ""}
        assert deserialize(old) == {"n": 1}
        with pytest.raises(RegistryError, match="cannot be reached"):
            deserialize(orphan)
