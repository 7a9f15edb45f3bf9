import signal
import socket
import stat
import subprocess
import sys

import httpx

from pulse_actors.extras import install_command
from pulse_actors.web.actions import ACTIONS
from tests.web.dashboard import PAGES


def test_nothing_is_shown_or_done_without_the_token(web):
    with httpx.Client(base_url=web.base, trust_env=False, headers={"origin": web.base}) as stranger:
        for path in (*PAGES, "/why?location=a", "/metrics", "/?token=", "/?token=é", f"/?token={web.token[:-1]}"):
            assert stranger.get(path).status_code == 401, path
        for path in ACTIONS:
            assert stranger.post(path).status_code == 401, path
        for header in ({"authorization": "Bearer wrong"}, {"cookie": f"pulse_token_{web.port}=wrong"}):
            assert stranger.get("/", headers=header).status_code == 401
        assert not stranger.cookies
        assert stranger.get("/static/frame.css").status_code == 200


def test_the_link_is_exchanged_for_a_cookie_that_works_only_from_the_dashboard(home, web):
    with httpx.Client(base_url=web.base, trust_env=False) as visitor:
        cookie = visitor.get(web.link).headers["set-cookie"]
        assert cookie.startswith(f"pulse_token_{web.port}=")
        assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
        assert visitor.get("/wakes").status_code == 200

        missed = f"/missed?location={home.inbox}/a.txt"
        for origin in ({}, {"origin": "null"}, {"origin": "http://127.0.0.1:1"}, {"origin": "https://example.org"}):
            assert visitor.post(missed, headers=origin).status_code == 403
        assert visitor.get(missed).status_code == 405
        assert "Waiting for the next start" not in web.text("/topology")

        done = visitor.post(missed, headers={"origin": web.base, "referer": f"{web.base}/changes"})
        assert (done.status_code, done.headers["location"]) == (303, f"{web.base}/changes")
        done = visitor.post(missed, headers={"origin": web.base, "referer": "https://example.org/"})
        assert done.headers["location"] == "/"
        assert "Waiting for the next start: 1 request" in web.text("/topology")


def test_other_hosts_large_bodies_and_bad_parameters_are_refused(web):
    for host in ("example.org", f"127.0.0.1.example.org:{web.port}", f"localhost:{web.port}@example.org"):
        assert web.http.get("/", headers={"host": host}).status_code == 403
    assert web.http.get("/", headers={"host": "localhost:9000"}).status_code == 200
    assert web.http.post("/feedback", content=b"x" * 5000).status_code == 413
    assert web.http.post("/feedback", content=iter([b"x"])).status_code == 413
    for path in ("/?period=year", "/wakes?before=x", "/wakes?before=" + "9" * 30, "/why", "/why?location=%00"):
        assert web.http.get(path).status_code == 400, path
    for path in ("/wakes?day=soon", "/wakes?day=9999-12-31", "/wakes?rating=fine", "/wakes/absent", "/try?module=x"):
        assert web.http.get(path).status_code == 400, path
    for path in ("/pause?duration=soon", "/discard", "/discard?sink=x", "/retry", "/wake-again?cluster=a&kind=b"):
        assert web.http.post(path).status_code == 400, path
    for path in ("/?keep=wake-x+change-x+change-" + "9" * 30, "/search?q=" + "é+" * 3000, "/wakes?module=%ED%B3%A9"):
        assert web.http.get(path).status_code == 200, path
    assert web.http.get("/search?q=%ff").status_code == 400
    for path in ("/feedback?wake=absent&verdict=useful", "/missed?location=/elsewhere", "/approve?pulse=a&version=b"):
        assert web.http.post(path).status_code == 400, path
    for path, status in (("/", 200), ("/absent", 404), ("/static/%2e%2e/app.py", 404)):
        response = web.http.get(path)
        assert response.status_code == status
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]


def test_the_token_is_private_and_outlasts_a_restart(home, dashboard):
    file = home.path / ".pulse" / "web_token"
    first = dashboard()
    assert first.base.startswith("http://127.0.0.1:")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (first.token, 0o600)
    first.http.get("/").raise_for_status()
    first.stop(signal.SIGINT)

    file.chmod(0o644)
    second = dashboard()
    assert (second.token, stat.S_IMODE(file.stat().st_mode)) == (first.token, 0o600)
    second.stop(signal.SIGTERM)

    file.write_text("")
    assert "delete it" in home.run("web", "--port", 0, status=1).stderr


def test_a_busy_port_names_the_fix(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = home.run("web", "--port", taken.getsockname()[1], status=1)
    assert "is in use; choose another with --port" in done.stderr
    assert not done.stdout


def test_without_the_extra_help_works_and_web_names_the_fix(home):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['starlette', 'uvicorn', 'jinja2', 'prometheus_client']));"
        "from pulse_actors.cli import main; main()"
    )
    listing, web = (
        subprocess.run([sys.executable, "-c", code, word], cwd=home.path, capture_output=True, text=True, check=False)
        for word in ("--help", "web")
    )
    assert "Serve the dashboard" in listing.stdout, listing.stderr
    assert web.returncode == 2
    assert install_command("web") in web.stderr
    assert "Traceback" not in web.stderr
