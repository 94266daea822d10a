"""What only the store in ZooKeeper has: watches, and the tokens of an earlier release."""

import ctypes
import ctypes.util
import hashlib
import os

from rig.admin import Admin
from rig.job import Job
from rig.wait import wait_for_value, wait_until


def test_only_a_daemon_with_an_application_holds_watches(federation, cluster, start_daemon):
    def watches():
        return federation.zookeeper.figure("watch_count")

    # Hadoop's clients have watches of their own.
    hadoops = watches()
    daemon = start_daemon()
    assert sorted(Admin.of(daemon).subclusters()) == sorted(cluster.clients)
    # The watches that keep a read consistent go with its session, a moment later.
    wait_for_value(watches, hadoops)

    job = Job(cluster, daemon, cluster.new_application())
    wait_until(lambda: watches() > hadoops, "the daemon's watches")
    job.finish()

    wait_for_value(watches, hadoops)


def seal(secret, binding, token):
    """A node of format 1, as docs/zookeeper.md describes it."""
    key = hashlib.blake2b(secret, digest_size=32, key=b"amrmproxy token seal").digest()
    nonce, sealed = os.urandom(24), ctypes.create_string_buffer(len(token) + 16)
    size = ctypes.c_ulonglong
    ctypes.CDLL(ctypes.util.find_library("sodium")).crypto_aead_xchacha20poly1305_ietf_encrypt(
        sealed, None, token, size(len(token)), binding, size(len(binding)), None, nonce, key
    )
    return b"\x01" + nonce + sealed.raw


def test_tokens_that_an_earlier_release_stored_are_read_and_go_with_their_application(
    cluster, store, daemon, tmp_path
):
    application = cluster.new_application()
    folder = f"/federationstore/amrmproxy/tokens/{application.id}"
    secret = (tmp_path / "federation.secret").read_bytes()
    token = b"\x0a\x02id\x12\x08password"
    store.create(f"{folder}/sc2", seal(secret, f"1/{application.id}/sc2".encode(), token))
    job = Job(cluster, daemon, application)
    job.run_in("sc1")

    assert [path for path in store.paths() if path.startswith(f"{folder}/")] == [f"{folder}/sc2"]
    job.finish()

    wait_until(lambda: folder not in store.paths(), "the tokens to go")
    assert "store_znode_skipped" not in daemon.log()
