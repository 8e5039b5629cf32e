"""flightd as the client of its own REST catalog. The Go model test adds lost replies."""

import contextlib
import http.server
import json
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

import adbc_driver_manager
import pytest
from pypaimon.api.auth.dlf_signer import DLFDefaultSigner, DLFOpenApiSigner
from pypaimon.api.token_loader import DLFToken
from pypaimon.api.typedef import RESTAuthParameter

from interop import minio, processes, rest_client, secured

HTTP = "--http", "127.0.0.1:0"
ADDRESS = r"(https?://127\.0\.0\.1:\d+)\D"
BEARER = {"token.provider": "bear", "token": "unasked", "warehouse": "paimon"}


@contextlib.contextmanager
def front(uri, intercept):
    """Stands before a catalog, and answers in its place if `intercept` returns a reply."""

    class Relay(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, data = 200, json.dumps(reply := intercept(self, body.decode())).encode()
            if reply is None:
                kind = {"Content-Type": "application/json"}
                request = urllib.request.Request(uri + self.path, body, kind, method=self.command)
                try:
                    answer = urllib.request.urlopen(request)
                except urllib.error.HTTPError as refusal:
                    answer = refusal
                with answer:
                    status, data = answer.status, answer.read()
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_DELETE = relay

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_our_client_and_pypaimon_share_our_catalog(tmp_path):
    with processes.flightd("--warehouse", tmp_path / "hub", *HTTP) as hub:
        options = {**BEARER, "uri": hub.wait_for(ADDRESS)}
        allowed = {"allowed-locations": str(tmp_path / "hub")}
        with rest_client.client(tmp_path, hub=options | allowed) as sql:
            sql("CREATE DATABASE hub.shop")
            sql("USE hub.shop")
            rest_client.share_a_table(sql, options)
            rest_client.change_history(sql)
            rest_client.change_names(sql)
            rest_client.store_blobs(sql)
            sql("CREATE TABLE things WITH ('type' = 'object-table')")
            (tmp_path / "hub/shop.db/.tables/things/files/a.txt").write_text("abc")
            assert sql("SELECT name, length FROM things") == [("a.txt", 3)]


def test_logins_over_tls_and_their_failures(tmp_path):
    (tmp_path / "secrets").mkdir()
    with secured.SecuredServer(tmp_path / "secrets", "--warehouse", tmp_path / "hub", *HTTP) as hub:
        base = {"uri": hub.wait_for(ADDRESS), "tls.ca-file": str(hub.authority.cert)}
        key = dict(line.split("=") for line in hub.users.run("key", "create", "admin").split())
        signed = {
            "token.provider": "dlf",
            "dlf.region": "any",
            "warehouse": "paimon",
            **base,
            **key,
        }
        catalogs = {
            "bearer": {**BEARER, **base, "token": hub.users.token("admin")},
            "signed": signed,
            "token": {**BEARER, **base, "token": "a-wrong-secret"},
            "key": {**signed, "dlf.access-key-secret": "a-wrong-secret"},
            "down": {**BEARER, "uri": f"http://127.0.0.1:{minio.free_port()}"},
        }
        hub.users.settle()
        with rest_client.client(tmp_path, **catalogs) as sql:
            sql("CREATE DATABASE signed.shop")
            assert ("shop",) in sql("SHOW DATABASES IN bearer")
            causes = {"token": "bearer token", "key": "DLF access key", "down": "is unreachable"}
            for name, cause in causes.items():
                with pytest.raises(adbc_driver_manager.Error, match=cause) as failure:
                    sql(f'SHOW DATABASES IN "{name}"')
                assert "a-wrong-secret" not in str(failure.value)


@pytest.mark.parametrize("algorithm", ["default", "openapi"])
def test_signatures_are_pypaimons(tmp_path, algorithm):
    signer = DLFDefaultSigner("cn-hangzhou") if algorithm == "default" else DLFOpenApiSigner()
    token, pairs = DLFToken("id", "secret", "session"), []

    def sign(request, body):
        url = urllib.parse.urlsplit(request.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        call = RESTAuthParameter(request.command, url.path, body, query)
        spelling = {"content-md5": "Content-MD5", "content-type": "Content-Type"}
        spelling |= {"date": "Date", "accept": "Accept"}
        headers = {spelling.get(k.lower(), k.lower()): v for k, v in request.headers.items()}
        expected = signer.authorization(call, token, request.headers["Host"], headers)
        pairs.append((request.headers["Authorization"], expected))

    keys = {"access-key-id": "id", "access-key-secret": "secret", "security-token": "session"}
    keys |= {"region": "cn-hangzhou", "signing-algorithm": algorithm}
    options = {"token.provider": "dlf", "warehouse": "paimon"}
    options |= {f"dlf.{name}": value for name, value in keys.items()}
    with (
        processes.flightd("--warehouse", tmp_path / "hub", *HTTP) as hub,
        front(hub.wait_for(ADDRESS), sign) as uri,
        rest_client.client(tmp_path, hub={**options, "uri": uri}) as sql,
    ):
        sql('CREATE DATABASE hub."a b+é"')
        sql('DROP DATABASE hub."a b+é"')
    assert len(pairs) >= 5
    assert [sent for sent, _ in pairs] == [expected for _, expected in pairs]


def test_table_tokens_open_the_store_and_are_renewed(tmp_path):
    asked = []

    def lend(request, body):
        if request.path.startswith("/v1/config"):
            return {"defaults": {"prefix": "paimon", "data-token.enabled": "true"}}
        if request.path.endswith("/token"):
            asked.append(time.time())
            return {"token": minio.options(store.url), "expiresAtMillis": int(asked[-1] + 3) * 1000}
        return None

    with (
        minio.Minio(tmp_path / "minio") as store,
        minio.flightd(store.url, f"s3://{minio.BUCKET}/hub", *HTTP) as hub,
        front(hub.wait_for(ADDRESS), lend) as uri,
        rest_client.client(
            tmp_path, lent={**BEARER, "uri": uri}, plain={**BEARER, "uri": hub.wait_for(ADDRESS)}
        ) as sql,
    ):
        sql("CREATE TABLE lent.default.t (n INT)")
        sql("INSERT INTO lent.default.t VALUES (1)")
        renewals = len(asked)
        time.sleep(max(0, asked[-1] + 1.6 - time.time()))  # over half of the token's life
        sql("INSERT INTO lent.default.t VALUES (2)")
        assert sql("SELECT * FROM lent.default.t") == [(1,), (2,)]
        assert len(asked) > renewals
        with pytest.raises(adbc_driver_manager.Error, match="allowed-locations"):
            sql("SELECT * FROM plain.default.t")
