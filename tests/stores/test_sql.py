"""What only a database has: rows without versions, locks, grants, TLS and replicas."""

import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.mariadb import KEYS, PASSWORD, MariaDb
from rig.ports import LOOPBACK, free_address
from rig.store_sites import SimJob, SqlSite, private_file, weighted
from rig.tls import make_certificate
from rig.wait import wait_for_value, wait_until
from rig.zookeeper import HadoopPolicy

HOME = {"policy": "home"}


def store_of(daemon):
    return Admin.of(daemon).get("/v1/status")["store"]


def put(admin, queues):
    edit = {"version": admin.get("/v1/policies")["version"], "queues": queues}
    return admin.request("PUT", "/v1/policies", edit)


@contextmanager
def open_transaction(server, statements):
    """Another client has run these, and commits at the end of the block."""
    command = [*server.client(), server.database]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=server.env, text=True) as client:
        print(f"BEGIN; {statements}; SELECT 'done';", file=client.stdin, flush=True)
        assert client.stdout.readline() == "done\n"
        yield
        print("COMMIT;", file=client.stdin, flush=True)


@pytest.mark.parametrize(("table", "row"), [("membership", "sc1"), ("policies", "*")])
def test_a_row_is_gone_only_if_it_is_missing_twice(sql, table, row):
    admin = Admin.of(sql.start())
    key = sql.server.run(f"DESCRIBE {table}")[0].split()[0]

    def view():
        if table == "membership":
            return sorted(admin.subclusters())
        return admin.get("/v1/policies")

    before = view()
    # The view hides the row once from each connection, as Hadoop's delete and insert can.
    sql.server.run(f"""
        RENAME TABLE {table} TO whole;
        DELIMITER $$
        CREATE FUNCTION is_first(name TEXT) RETURNS BOOL NOT DETERMINISTIC NO SQL
        BEGIN
            IF name != '{row}' THEN RETURN FALSE; END IF;
            SET @readings = IFNULL(@readings, 0) + 1;
            RETURN @readings = 1;
        END $$
        CREATE VIEW {table} AS SELECT * FROM whole WHERE NOT is_first({key}) $$
    """)
    assert len(sql.server.run(f"SELECT 1 FROM {table} WHERE {key} = '{row}'")) == 0
    assert view() == before

    sql.server.run(f"DELETE FROM whole WHERE {key} = '{row}'")
    assert view() != before


def test_an_edit_waits_for_hadoops_write_that_is_under_way_and_is_then_stale(sql):
    admin = Admin.of(sql.start())
    edit = {"version": admin.get("/v1/policies")["version"], "queues": weighted(sc1=1)}
    manager = "org.apache.hadoop.yarn.server.federation.policies.manager.HomePolicyManager"

    with ThreadPoolExecutor() as pool:
        with open_transaction(sql.server, f"INSERT policies VALUES ('new', '{manager}', '')"):
            reply = pool.submit(admin.request, "PUT", "/v1/policies", edit)
            wait_until(lambda: sql.is_in("%FROM policies FOR UPDATE") or reply.done(), "the lock")

        # On a machine that stalls, the edit may give up on the lock first.
        assert reply.result().status == 409 or b"Lock wait timeout" in reply.result().body
    assert admin.get("/v1/policies")["queues"].keys() == {"*", "new"}


def test_a_queue_that_hadoop_replaces_under_another_case_is_reported(sql):
    daemon = sql.start()
    admin = Admin.of(daemon)
    before = admin.set_policies({"*": HOME, "root.etl": HOME})["version"]

    sql.hadoop.set_policy("root.ETL", HadoopPolicy({"sc1": 1}, {"sc0": 1, "sc1": 1, "sc2": 1}))

    assert 'the policy of "root.etl" is gone' in store_of(daemon)["message"]
    back = {"version": admin.get("/v1/policies")["version"], "to": before}
    assert admin.call("POST", "/v1/policies/rollback", back)["queues"].keys() == {"*", "root.etl"}
    assert store_of(daemon)["healthy"]


@pytest.mark.parametrize("queue", ["q" * 257, "\u961f\u5217"], ids=["long", "foreign"])
def test_a_name_that_the_table_cannot_hold_is_refused_and_not_cut(sql, queue):
    sql.server.run("ALTER TABLE policies CONVERT TO CHARACTER SET latin1")
    admin = Admin.of(sql.start())
    before = admin.get("/v1/policies")

    reply = put(admin, {"*": HOME, queue: HOME})

    assert reply.status == 400
    assert "cannot hold the queue" in reply.json()["error"]
    assert admin.get("/v1/policies") == before


def test_the_tables_of_hadoop_3_3_do(sql):
    sql.server.run("ALTER TABLE applicationsHomeSubCluster DROP applicationContext")
    daemon = sql.start()
    assert store_of(daemon)["healthy"]

    assert SimJob(sql.sim, daemon).spread(3) == {"sc0": 1, "sc1": 1, "sc2": 1}

    assert "Unknown column" not in daemon.log()


def test_a_user_who_may_only_read_follows_the_store_and_says_what_is_missing(sql):
    sql.server.add_user("reader", "for reading", "SELECT")
    password_file = private_file(sql.folder / "password", "for reading")
    daemon = sql.start(sql={"user": "reader", "password_file": password_file})

    assert "CREATE command denied" in store_of(daemon)["message"]
    assert SimJob(sql.sim, daemon).spread(3) == {"sc0": 1, "sc1": 1, "sc2": 1}
    assert put(Admin.of(daemon), {"*": HOME}).status == 503


def test_the_tools_write_nothing(sql):
    ctl("-c", sql.configure().config, "redirect", "rules")

    assert sql.server.run("SHOW TABLES LIKE 'amrmproxy%'") == []


def test_versions_go_on_after_their_row_is_lost(sql):
    admin = Admin.of(sql.start())
    version = admin.set_policies({"*": HOME})["version"]

    sql.server.run("DELETE FROM amrmproxyState WHERE name = 'version'")

    assert admin.set_policies(weighted(sc0=1))["version"] > version


def test_a_new_password_needs_no_restart_and_none_is_logged(sql):
    login = sql.private_login()
    login["sql"]["password_file"].write_text("a wrong guess")
    daemon = sql.start(**login)
    assert "Access denied" in store_of(daemon)["message"]

    sql.private_login()

    assert store_of(daemon)["healthy"]
    assert "wrong guess" not in daemon.log()


@pytest.mark.parametrize("leak", ["only in Hadoop's files", "there too", "in the URL", "readable"])
def test_a_password_that_tenants_can_read_keeps_no_secret_and_no_token(sql, kdc, leak):
    keytab = kdc.keytab("nm/localhost")
    kerberos = {"principal": "nm/localhost", "keytab": keytab, "rm_principal": "rm/_HOST"}
    login = {}
    if leak == "there too":
        login = {"sql": {"password_file": private_file(sql.folder / "password", PASSWORD)}}
    elif leak == "in the URL":
        login = sql.private_login()
        password = login["sql"]["password_file"].read_text().strip()
        url = sql.server.hadoop_settings()[f"{KEYS}url"]
        sql.write_yarn_site({f"{KEYS}url": f"{url}?password={password}"})
    elif leak == "readable":
        login = sql.private_login()
        login["sql"]["password_file"].chmod(0o644)
    admin = Admin.of(sql.start(kerberos=kerberos, **login))

    status, refusal = admin.get("/v1/status"), admin.request("PUT", "/v1/operators/oncall")

    assert (status["store"]["healthy"], status["secret"]["source"]) == (True, "keytab")
    assert (refusal.status, "password_file" in refusal.json()["error"]) == (400, True)
    assert sql.server.run("SELECT name FROM amrmproxyState") == ["version"]


def test_a_replica_serves_while_the_first_server_is_down_but_takes_no_edit(sql):
    writer = Admin.of(sql.start())
    writer.set_policies(weighted(sc1=1))
    servers = f"//{free_address()},{sql.server.address}/{sql.server.database}"

    sql.write_yarn_site({f"{KEYS}url": f"jdbc:mariadb:replication:{servers}"})
    reader = sql.start()
    assert SimJob(sql.sim, reader).spread(2) == {"sc1": 2}
    assert "it is a replica" in put(Admin.of(reader), {"*": HOME}).json()["error"]
    assert store_of(reader)["healthy"]
    sql.server.run("""UPDATE amrmproxyState SET data = REPLACE(data, '"number":2', '"number":1')""")
    assert "is behind version 2" in store_of(reader)["message"]
    sql.server.run("""UPDATE amrmproxyState SET data = REPLACE(data, '"number":1', '"number":2')""")

    sql.write_yarn_site({f"{KEYS}url": f"jdbc:mariadb:sequential:{servers}"})
    assert put(Admin.of(sql.start()), {"*": HOME}).status == 200


def test_a_server_that_is_read_only_gets_no_write_even_from_a_user_whom_it_would_let(sql):
    login = sql.private_login()
    sql.server.run("GRANT READ_ONLY ADMIN ON *.* TO amrmproxy; SET GLOBAL read_only = 1")
    try:
        daemon = sql.start(**login)
        assert "read-only" in put(Admin.of(daemon), {"*": HOME}).json()["error"]
        assert sql.server.run("SHOW TABLES LIKE 'amrmproxy%'") == []
    finally:
        sql.server.run("SET GLOBAL read_only = 0; DROP USER amrmproxy")


@pytest.mark.parametrize("mode", ["trust", "verify-full"])
def test_tls_that_the_url_demands_is_not_given_up(sql, mode):
    url = sql.server.hadoop_settings()[f"{KEYS}url"]
    sql.write_yarn_site({f"{KEYS}url": f"{url}?sslMode={mode}"})

    assert "is required" in store_of(sql.start())["message"]


def packet(payload):
    return struct.pack("<I", len(payload)) + payload


def greeting(capabilities):
    start = b"\x0a10.11.0-mock\0" + struct.pack("<I8sxH", 1, b"s" * 8, capabilities)
    rest = struct.pack("<BHHB10x13s", 45, 2, 0x8, 21, b"s" * 12)
    return packet(start + rest + b"mysql_native_password\0")


PLAIN, WITH_TLS = greeting(0xF7FF), greeting(0xFFFF)
PROGRESS_REPORT = packet(b"\xff\xff\xff\x01\x01\x01\0\0\0\0")


@contextmanager
def mock_server(pieces):
    """Sends each client the pieces. Yields its address, and each client's first packet, if any."""
    heard = []

    def greet(client):
        with client, suppress(ConnectionError):
            for piece in pieces:
                client.sendall(piece)
                # It only makes separate reads likely. No outcome depends on it.
                time.sleep(0.02)
            return client.recv(4096)
        return b""

    def serve():
        with suppress(OSError):
            while True:
                heard.append(greet(listener.accept()[0]))

    with socket.create_server((LOOPBACK, 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"{LOOPBACK}:{listener.getsockname()[1]}", heard
        finally:
            listener.shutdown(socket.SHUT_RDWR)
    thread.join()


def try_login(sql, pieces, mode="trust"):
    """What a daemon says of such a server, and what it has sent there."""
    with mock_server(pieces) as (address, heard):
        sql.write_yarn_site({f"{KEYS}url": f"jdbc:mariadb://{address}/federation?sslMode={mode}"})
        with sql.configure() as daemon:
            message = store_of(daemon)["message"]
            wait_until(lambda: heard, "a client")
    return message, set(heard)


@pytest.mark.parametrize(
    ("pieces", "fault"),
    [
        ([PLAIN], "TLS is required"),
        ([PLAIN[:2], PLAIN[2:20], PLAIN[20:]], "TLS is required"),
        ([packet(b"\x0a10.11.0-mock\0")], "not that of MySQL"),
        ([packet(b"\xff\x10\x04Too many connections")], "Too many connections"),
    ],
    ids=["whole", "in pieces", "too short", "an error"],
)
def test_a_server_that_offers_no_tls_gets_nothing_of_the_login(sql, pieces, fault):
    message, heard = try_login(sql, pieces)

    assert heard == {b""}
    assert fault in message


@pytest.mark.parametrize("mode", ["disable", "verify-full"])
def test_a_progress_report_in_place_of_the_greeting_does_not_end_the_daemon(sql, mode):
    message, _ = try_login(sql, [PROGRESS_REPORT], mode)

    assert "not that of MySQL" in message


def test_an_offer_of_tls_is_taken_even_if_it_comes_in_pieces(sql):
    _, heard = try_login(sql, [WITH_TLS[:2], WITH_TLS[2:20], WITH_TLS[20:]])

    # The request for TLS is a packet of 32 bytes, which ends before the user's name.
    assert {sent[:4] for sent in heard if sent} == {b"\x20\0\0\x01"}


def test_tls_verifies_the_servers_certificate_and_its_name_and_shows_ours(sql, driver, tmp_path):
    for name in ("server", "client", "stranger"):
        make_certificate(tmp_path, name)
    own = [f"--ssl-cert={tmp_path}/server.crt", f"--ssl-key={tmp_path}/server.key"]
    options = [*own, f"--ssl-ca={tmp_path}/client.crt"]
    server = sql.stack.enter_context(MariaDb(tmp_path / "secured", options))
    site = SqlSite(tmp_path / "site", sql.stack, driver, server)
    login = site.private_login()["sql"]

    def fault(parameters, address=server.address, **settings):
        url = f"jdbc:mysql://{address}/{server.database}?{parameters}"
        site.write_yarn_site({f"{KEYS}url": url, f"{KEYS}jdbc-class": "com.mysql.cj.jdbc.Driver"})
        with site.configure(sql=login | settings) as daemon:
            store = store_of(daemon)
        return None if store["healthy"] else store["message"]

    server.run("ALTER USER amrmproxy REQUIRE SSL")
    trusted = f"sslMode=VERIFY_IDENTITY&serverSslCert={tmp_path}/server.crt"
    assert "Access denied" in fault("useSSL=false")
    assert fault("") is None
    assert fault("sslMode=REQUIRED", server.address.replace("127.0.0.1", "localhost")) is None
    assert fault(trusted) is None
    assert "SSL" in fault(trusted, server.address.replace("127.0.0.1", "localhost"))
    assert "SSL" in fault("sslMode=VERIFY_CA")
    assert "SSL" in fault(trusted, ca_file=tmp_path / "stranger.crt")

    server.run("ALTER USER amrmproxy REQUIRE X509")
    ours = {"certificate": tmp_path / "client.crt", "private_key": tmp_path / "client.key"}
    assert "Access denied" in fault(trusted)
    assert fault(trusted, **ours) is None


def test_a_statement_that_waits_for_a_lock_fails_and_is_tried_again(sql):
    daemon = sql.start()
    job = SimJob(sql.sim, daemon)
    even = job.spread(3)

    with open_transaction(sql.server, "LOCK TABLES membership WRITE"):
        daemon.wait_for_log("store_unhealthy the database refuses: .* Lock wait timeout")
        assert job.spread(3) == even
        daemon.restart()

    wait_for_value(lambda: Admin.of(daemon).metrics()["amrmproxy_store_healthy"], 1)
