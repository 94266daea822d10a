"""What scripts/federation offers to somebody who brings an AM of their own."""

import json
from pathlib import Path

import pytest

from rig.federation import Federation
from rig.federation_command import down, up
from rig.master import Ask
from rig.ports import is_listening


@pytest.fixture
def own_federation(tmp_path):
    federation = Federation(tmp_path / "federation")
    up(federation)
    yield federation
    down(federation)


def test_spare_tokens_work_from_up_to_down_and_past_a_restarted_subcluster(own_federation):
    ready = json.loads((own_federation.folder / "ready.json").read_text())
    assert set(ready) == {"pid", "ipc", "http", "admin_token_file", "config", "tokens"}
    assert len(set(ready["tokens"])) >= 4

    with own_federation.connect() as cluster:
        own_federation.stop("sc1")
        listening = {name: is_listening(address) for name, address in cluster.schedulers.items()}
        assert listening == {"sc0": True, "sc1": False, "sc2": True}
        own_federation.start(cluster, "sc1")

        for tokens in ready["tokens"]:
            am = cluster.master(ready["ipc"], Path(tokens))
            am.register()
            assert cluster.spread(am.obtain(1, Ask(hosts=("sc1-a",), strict=True))) == {"sc1": 1}

    down(own_federation)
    assert not any(map(is_listening, [ready["ipc"], *cluster.schedulers.values()]))
    assert not (own_federation.folder / "ready.json").exists()
