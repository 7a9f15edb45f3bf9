import email.utils
import gzip
import logging
import socket
import ssl
import subprocess
import threading
import time
import tracemalloc
import zlib

import pytest

from pulse_actors.transport.http import HttpError, request
from tests.transport.server import Handler, refusing_port, serving


def test_sends_what_it_is_given_and_returns_any_status(server):
    url = server.page(
        "/hook", "späť".encode("cp1250"), 429, {"Retry-After": "7", "Content-Type": "a/b; charset=cp1250"}
    )
    answer = request("POST", url + "?a=1", headers={"X-Id": "7"}, body=b"{}")
    assert (answer.ok, answer.summary, answer.text) == (False, "HTTP 429 Too Many Requests", "späť")
    assert answer.headers["retry-after"] == "7"
    (seen,) = server.seen
    assert (seen.method, seen.path, seen.headers["x-id"], seen.body) == ("POST", "/hook?a=1", "7", b"{}")


def test_a_password_in_the_url_becomes_basic_authentication(server):
    request("GET", server.url().replace("//", "//ann:p%40ss@"))
    assert server.seen[0].headers["authorization"] == "Basic YW5uOnBAc3M="


@pytest.mark.parametrize(("size", "truncated"), [(1000, False), (1001, True), (3_000_000, True)])
def test_the_body_is_capped(server, size, truncated):
    answer = request("GET", server.page("/", b"x" * size), max_bytes=1000)
    assert (answer.body, answer.truncated) == (b"x" * 1000, truncated)


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("deflate", lambda data: zlib.compress(data, wbits=-15))],
    ids=["gzip", "deflate", "raw deflate"],
)
def test_a_compressed_body_is_decoded(server, encoding, pack):
    url = server.page("/", pack(b"hello" * 50_000), headers={"Content-Encoding": encoding})
    assert request("GET", url).body == b"hello" * 50_000


def test_the_cap_holds_while_decompressing(server):
    url = server.page("/", gzip.compress(bytes(40_000_000)), headers={"Content-Encoding": "gzip"})
    request("GET", server.url("/imports"))
    tracemalloc.start()
    try:
        answer = request("GET", url, max_bytes=1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(answer.body), answer.truncated) == (1000, True)
    assert peak < 5_000_000


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        (b"half", {"Content-Length": "100"}, "broke off"),
        (b"plain", {"Content-Encoding": "gzip"}, "can't be decompressed"),
        (gzip.compress(bytes(range(256)) * 9)[:-20], {"Content-Encoding": "gzip"}, "cut short"),
    ],
    ids=["short", "not gzip", "short gzip"],
)
def test_part_of_an_answer_is_no_answer(server, body, headers, message):
    with pytest.raises(HttpError, match=message):
        request("GET", server.page("/", body, headers=headers))


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["head", "body"])
def test_the_time_out_holds_against_a_server_that_drips(server, start):
    server.routes["/"] = lambda handler: handler.drip(start)
    with pytest.raises(HttpError, match=r"timed out after 0\.3 s"):
        request("GET", server.url(), timeout=0.3)


def test_an_abort_ends_the_wait(server):
    server.routes["/"] = Handler.hang
    with pytest.raises(HttpError, match="aborted"):
        request("GET", server.url(), abort=server.asked)


def test_an_abort_does_not_wait_for_the_resolver(monkeypatch):
    asked, answer = threading.Event(), threading.Event()
    resolvers = []

    def resolve(*_, **__):
        resolvers.append(threading.current_thread())
        asked.set()
        answer.wait(30)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with pytest.raises(HttpError, match="aborted"):
        request("GET", "http://localhost/", abort=asked)
    assert resolvers[0].is_alive()
    answer.set()
    resolvers[0].join()
    with pytest.raises(HttpError, match="can't be resolved"):
        request("GET", "http://localhost/")


def test_redirects_are_followed_only_when_asked(server):
    server.page("/new", "here")
    url = server.page("/old", status=302, headers={"Location": "/new"})
    assert request("GET", url).status == 302
    assert request("GET", url, headers={"X-Key": "k"}, follow_redirects=True).text == "here"
    assert server.seen[-1].headers["x-key"] == "k"


def test_a_redirect_to_another_origin_gets_no_credentials(server):
    with serving() as other:
        url = server.page("/", status=307, headers={"Location": other.page("/", "there")}).replace("//", "//a:b@")
        assert request("GET", url, headers={"X-Key": "k"}, follow_redirects=True).text == "there"
    assert not {"x-key", "authorization"} & other.seen[0].headers.keys()


@pytest.mark.parametrize(("location", "message"), [("/", "more than 10 redirects"), ("ftp://localhost/", "http://")])
def test_a_bad_redirect_is_an_error(server, location, message):
    with pytest.raises(HttpError, match=message):
        request("GET", server.page("/", status=301, headers={"Location": location}), follow_redirects=True)


@pytest.mark.parametrize(
    ("url", "headers", "message"),
    [
        ("http://me:s3cret@127.0.0.1:{port}/s3cret?key=s3cret", {}, "connection refused"),
        ("http://127.0.0.1:s3cret/", {}, "not valid"),
        ("http://127.0.0.1:99999/s3cret", {}, "valid port"),
        ("s3cret", {}, "should start with"),
        ("http://127.0.0.1:{port}/", {"X-Key": "s3cret\r\nX-More: 1"}, "'X-Key' holds a character"),
    ],
)
def test_an_error_names_its_cause_and_no_secret(url, headers, message):
    with refusing_port() as port, pytest.raises(HttpError, match=message) as raised:
        request("GET", url.format(port=port), headers=headers)
    assert "s3cret" not in str(raised.value)


def test_the_url_is_not_logged(server, caplog):
    caplog.set_level(logging.DEBUG)
    assert request("GET", server.page("/s3cret") + "?key=s3cret", headers={"X-Key": "s3cret"}).ok
    assert "s3cret" not in caplog.text


def test_a_proxy_from_the_environment_is_used_except_for_loopback(server, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url(""))
        monkeypatch.setenv("no_proxy", "")
        request("GET", "http://pulse.invalid/page")
        request("GET", server.url())
    assert [seen.path for seen in proxy.seen] == ["http://pulse.invalid/page"]


def test_certificates_are_checked(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(tls) as server:
        url = server.page("/", "private").replace("http:", "https:")
        with pytest.raises(HttpError, match="not trusted"):
            request("GET", url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert request("GET", url).text == "private"


def test_a_cookie_that_a_redirect_sets_is_sent_back_beside_the_callers_and_then_forgotten(server):
    def gate(handler):
        if "seen=1" in handler.headers.get("cookie", ""):
            handler.answer("welcome")
        else:
            handler.answer(status=302, headers={"Location": "/", "Set-Cookie": "seen=1; Path=/"})

    server.routes["/"] = gate
    assert request("GET", server.url(), headers={"Cookie": "seen=0; me=ann"}, follow_redirects=True).text == "welcome"
    assert request("GET", server.url(), follow_redirects=True).text == "welcome"
    assert [seen.headers.get("cookie") for seen in server.seen] == ["seen=0; me=ann", "seen=1; me=ann", None, "seen=1"]


def test_a_cookie_does_not_follow_a_redirect_to_another_host(server):
    elsewhere = server.page("/other").replace("127.0.0.1", "localhost")
    request("GET", server.page("/", "", 302, {"Location": elsewhere, "Set-Cookie": "a=1"}), follow_redirects=True)
    assert [seen.headers.get("cookie") for seen in server.seen] == [None, None]


def test_retry_after_is_seconds_or_a_date(server):
    def wait(asked):
        return request("GET", server.page("/", "", 503, {"Retry-After": asked})).retry_after

    assert [wait(asked) for asked in ("120", "soon", "-5", "inf", "Mon, 05 Jan 2015 10:00:00 GMT")] == [120, 0, 0, 0, 0]
    assert 3000 < wait(email.utils.formatdate(time.time() + 3600, usegmt=True)) <= 3600


@pytest.mark.parametrize("prefix", ["X-RateLimit", "X-Rate-Limit", "RateLimit"])
def test_a_rate_limit_that_is_used_up_is_a_wait_until_its_reset(server, prefix):
    def wait(remaining, reset):
        headers = {f"{prefix}-Remaining": remaining, f"{prefix}-Reset": reset}
        return request("GET", server.page("/", "", 403, headers)).retry_after

    assert 590 < wait("0", str(int(time.time()) + 600)) <= 601
    assert (wait("0", "45"), wait("7", "45")) == (45, 0)


def test_conditions_follow_a_redirect_to_another_origin_and_the_answer_names_its_place(server):
    with serving() as other:
        there = other.page("/new", headers={"Link": '</new?page=1>; rel="prev", </new?page=3>; rel="next"'})
        url = server.page("/", status=301, headers={"Location": there})
        answer = request("GET", url, headers={"If-None-Match": '"1"', "Cookie": "me=ann"}, follow_redirects=True)
    assert (answer.url, answer.next_page) == (there, "/new?page=3")
    assert (other.seen[0].headers["if-none-match"], other.seen[0].headers.get("cookie")) == ('"1"', None)


def test_the_body_of_a_redirect_is_not_read(server):
    server.routes["/"] = lambda handler: handler.drip(b"HTTP/1.0 302 Found\r\nLocation: /new\r\n\r\n")
    server.page("/new", "here")
    assert request("GET", server.url(), follow_redirects=True).text == "here"
