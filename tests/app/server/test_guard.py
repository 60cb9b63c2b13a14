import http.client
import json
import logging
import random
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest

from cbir.app.server.connections import MAX_CONNECTIONS
from cbir.app.server.guard import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from tests.app.server.serving import PATIENCE, Client, eventually

PLACES = ["/api/status", "/api/searches", "/api/openapi.json", "/api/photos/1/thumbnail"]


@pytest.fixture
def stranger(colours):
    with httpx.Client(base_url=colours.origin, trust_env=False, verify=False) as client:
        yield client


def bearer(served):
    return {"Authorization": f"Bearer {served.token}"}


def test_a_copied_address_of_a_thumbnail_opens_nothing_else(colours, stranger, visit):
    address = visit(colours.address).locator(".tile img[src]").first.get_attribute("src")
    path, query = address.split("?")
    assert colours.token not in address
    assert stranger.get(address).headers["content-type"] == "image/jpeg"
    for other in (path.replace("thumbnail", "large"), "/api/photos/99/thumbnail", "/api/status"):
        assert stranger.get(f"{other}?{query}").status_code == 401
    assert stranger.delete(address).status_code == 401


def test_nobody_is_answered_without_the_token(stranger):
    for place in PLACES:
        for query in ({}, {"signature": ""}, {"signature": "sécret"}):
            response = stranger.get(place, params=query)
            assert response.status_code == 401
            assert "cbir serve" in response.text
    assert not stranger.cookies


def test_the_page_is_public_and_sets_no_cookie(colours, stranger):
    for place in (colours.address, "/", "/scripts/main.js"):
        response = stranger.get(place).raise_for_status()
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "set-cookie" not in response.headers
    for place in PLACES:
        assert stranger.get(place, headers=bearer(colours)).status_code == 200
        assert stranger.get(f"{colours.origin}/{place}").status_code in (401, 404)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Host": "127.0.0.1:80@example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(colours, headers):
    colours("POST", "/searches", {}, 403, headers=headers)


def test_a_tunnel_from_another_port_works(colours):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert colours("GET", "/status", headers=headers)["photos"] == 60


@pytest.mark.parametrize(
    ("path", "header", "value", "status"),
    [
        ("/api/searches", "Content-Length", MAX_BODY_BYTES + 1, 413),
        ("/api/searches/0/pictures", "Content-Length", MAX_UPLOAD_BYTES + 1, 413),
        ("/api/searches", "Transfer-Encoding", "chunked", 411),
    ],
)
def test_a_long_body_is_refused_before_it_is_sent(colours, path, header, value, status):
    connection = http.client.HTTPConnection(colours.origin.removeprefix("http://"))
    connection.request("POST", path, headers={header: value} | bearer(colours))
    assert connection.getresponse().status == status
    connection.close()


def test_files_are_reached_only_by_id(colours):
    for path in ("/%2e%2e/cli.py", "/..%2fcli.py", "/red/0.png", "/docs", "/api/photos/61/large"):
        assert colours.http.get(path).status_code == 404
    file = str(colours.root / "red/0.png")
    for settings in ({"examples": [file]}, {"targets": [{"photo": file}]}, {"sketch": file}):
        colours("POST", "/searches", settings, 422)


def test_odd_values_are_refused_in_one_line_and_never_break_the_server(scenes):
    rng, search = random.Random(0), scenes.start()
    odd = [None, -1, 0, 1, 2**63, 1e308, "", "sky", "\ud800", "a\nb", "../x", "x" * 600, True, {}]
    odd += [[value] for value in odd] + [{"1": value} for value in odd]
    fields = ["name", "method", "examples", "pictures", "where", "text", "metric", "marks", "rest"]
    for _ in range(100):
        target = {rng.choice(["photo", "regions", "canvas", "weight"]): rng.choice(odd)}
        body = rng.choice([{rng.choice(fields): rng.choice(odd)}, {"targets": [target]}])
        method, action = ("POST", "/next") if body.keys() & {"marks", "rest"} else ("PATCH", "")
        response = scenes.http.request(
            method,
            f"/api/searches/{search['id']}{action}",
            content=json.dumps(body | {"revision": search["revision"]}),
            headers={"Content-Type": "application/json"},
        )
        assert response.status_code in (200, 400, 404, 422), body
        if response.is_success:
            search = response.json()
        else:
            assert response.json()["error"].isprintable()
    assert scenes.get(f"/searches/{search['id']}") == search


def test_idle_connections_make_way(colours):
    address = urlsplit(colours.origin)
    with ExitStack() as stack:
        idle = [
            stack.enter_context(
                socket.create_connection((address.hostname, address.port), PATIENCE)
            )
            for _ in range(3 * MAX_CONNECTIONS)
        ]
        assert idle[0].recv(1) == b""
        assert Client(colours.address).get("/status")["photos"] == 60
        eventually(lambda: len(colours.server.server_state.connections) <= MAX_CONNECTIONS)


def test_an_upload_that_is_cut_short_logs_nothing(colours, monkeypatch):
    logged, search = [], colours.start()
    monkeypatch.setattr(logging.getLogger("uvicorn.error"), "handle", logged.append)
    connection = http.client.HTTPConnection(colours.origin.removeprefix("http://"))
    path = f"/api/searches/{search['id']}/pictures?revision=1"
    connection.request("POST", path, b"part", {"Content-Length": 1000} | bearer(colours))
    eventually(lambda: colours.server.server_state.tasks)
    connection.close()
    eventually(lambda: not colours.server.server_state.tasks)
    assert logged == []
