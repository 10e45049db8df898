"""What keeps a server safe with no options given."""

import json
import select
import shutil
import time

import pytest

from hub.stand_in import Hub
from serving import Server, ask, wait_until

CHAT = "/v1/chat/completions"
HELLO = {"model": "llama", "messages": ask(), "max_tokens": 1}


def test_it_listens_on_loopback_and_needs_a_key_elsewhere(sixfold, server):
    with open(f"/proc/{server.process.pid}/net/tcp") as table:
        assert f"0100007F:{server.port:04X} 00000000:0000 0A" in table.read()
    assert "--no-api-key" in sixfold.fails("serve", "--host", "0.0.0.0", "--port", 0, code=2)
    assert "--port" in sixfold.fails("serve", "--port", server.port)


def test_a_key_guards_all_but_the_page_and_health(sixfold, tiny):
    sixfold.env["SIXFOLD_API_KEY"] = "sesame"
    with Server(sixfold, tiny(), key="sesame") as server:
        assert server.json(CHAT, HELLO)["choices"]
        for wrong in ("", "sesame", "Bearer ", "Bearer sesam", "Bearer sesamesesame", "Basic sesame"):
            assert server.refuses(CHAT, HELLO, status=401, Authorization=wrong)["code"] == "invalid_api_key"
        statuses = [
            server.request(path, Authorization="").status for path in ("/", "/health", "/metrics", "/v1/models")
        ]
        assert statuses == [200, 200, 401, 401] and "sesame" not in server.log


def test_hostile_pages_are_kept_out(server):
    own = f"localhost:{server.port}"
    for host in ("evil.example", f"127.0.0.1.evil.example:{server.port}", "localhost.evil.example"):
        assert server.refuses("/v1/models", status=403, Host=host)["code"] == "host_not_allowed"
    for origin in ("http://evil.example", "null", "http://localhost:1"):
        assert server.refuses(CHAT, HELLO, status=403, Host=own, Origin=origin)["code"] == "origin_not_allowed"
    response = server.request(CHAT, HELLO, Host=own, Origin=f"http://{own}")
    assert response.status == 200 and "Access-Control-Allow-Origin" not in response.headers
    assert "default-src 'none'" in server.request("/").headers["Content-Security-Policy"]


def test_origins_and_names_can_be_allowed(sixfold):
    site = "vscode-webview://abc"
    with Server(sixfold, "--allow-origin", site, "--allow-host", "Board.lan", "--api-key", "k", key="k") as server:
        asking = {"Origin": site, "Authorization": "", "Access_Control_Request_Headers": "authorization, x-a"}
        headers = server.request(CHAT, method="OPTIONS", **asking).headers
        assert (
            headers["Access-Control-Allow-Origin"] == site
            and headers["Access-Control-Allow-Headers"] == "authorization, x-a"
        )
        headers = server.request(CHAT, HELLO, Origin=site).headers
        assert headers["Access-Control-Allow-Origin"] == site
        assert "X-Sixfold-Warning" in headers["Access-Control-Expose-Headers"]
        server.refuses("/v1/models", status=403, Origin=site + "d")
        assert server.json("/v1/models", Host="board.lan:80")["data"] == []


def test_a_request_can_name_a_cached_model_but_no_path_or_download(sixfold, tiny):
    hub = Hub()
    try:
        for name in ("org/cached", "org/remote", "org/partial"):
            hub.publish({path.name: path.read_bytes() for path in tiny().iterdir()}, model=name)
        own = ("SIXFOLD_HOME", "HF_HUB_CACHE", "ASAN_OPTIONS", "UBSAN_OPTIONS")
        sixfold.env = {name: sixfold.env[name] for name in own} | {"HOME": str(sixfold.home), "HF_ENDPOINT": hub.url}
        sixfold("pull", "org/cached")
        sixfold("pull", "org/partial")
        next(sixfold.hub_cache.glob("*partial/snapshots/*/model.safetensors")).unlink()
        shutil.copytree(tiny(), sixfold.folder / "here")
        asked = len(hub.requests)
        with Server(sixfold) as server:
            assert [(one["id"], one["context_length"]) for one in server.json("/v1/models")["data"]] == [
                ("org/cached", 1024)
            ]
            assert server.json(CHAT, HELLO | {"model": "org/cached"})["model"] == "org/cached"
            for name in (
                "org/remote",
                "org/partial",
                "org/cached@other",
                "org/cached:../x",
                "here",
                "./here",
                str(tiny()),
            ):
                assert server.refuses(CHAT, HELLO | {"model": name}, status=404)["code"] == "model_not_found"
        with Server(sixfold, "--only-listed") as server:
            server.refuses(CHAT, HELLO | {"model": "org/cached"}, status=404)
        assert len(hub.requests) == asked
    finally:
        hub.close()


@pytest.mark.parametrize(("path", "megabytes"), [(CHAT, 64), ("/v1/audio/transcriptions", 200)])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, path, megabytes):
    error = server.refuses(path, b"", status=413, Content_Length=str(megabytes * 10**6 + 1))
    assert f"{megabytes} MB" in error["message"]


def test_so_is_one_that_gives_no_length(server):
    with server.socket() as own:
        own.sendall(f"POST {CHAT} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
        own.sendall((b"f4240\r\n" + b" " * 10**6 + b"\r\n") * 64 + b"1\r\n \r\n")
        assert own.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b'{"a": "\xff"}', b"[" * 10**5, json.dumps(dict.fromkeys(map(str, range(20000)))).encode()],
    ids=["empty", "cut", "list", "bytes", "deep", "wide"],
)
def test_a_body_that_is_no_sound_json_is_refused(server, body):
    assert server.refuses(CHAT, body)["code"] == "invalid_json"


def test_other_requests_get_errors_in_the_same_form(server):
    assert "/v1" in server.refuses("/chat/completions", HELLO, status=404)["message"]
    assert server.refuses(CHAT, status=405)["code"] == "wrong_method"
    assert server.refuses("/" + "a" * 8000, status=404)["code"] == "unknown_url"
    with server.socket() as own:
        own.sendall(b"nonsense\r\n\r\n")
        assert b'"code":"bad_request"' in own.makefile("rb").read()


@pytest.mark.parametrize(
    "start", ["GET /health HTTP/1.1\r\nX: ", f"POST {CHAT} HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"]
)
def test_a_client_that_trickles_times_out(sixfold, start):
    with Server(sixfold, "--timeout", 1) as server, server.socket() as own:
        own.sendall(start.encode())
        while not select.select([own], [], [], 0.2)[0]:
            own.sendall(b" ")
        assert own.recv(100).startswith(b"HTTP/1.1 408")


def test_prompts_and_answers_are_not_logged(server):
    done = server.log.count(CHAT)
    server.json(CHAT, {"model": "thoughtful", "messages": ask("private words")})
    server.refuses(CHAT, {"model": "private", "messages": ask()}, status=404)
    server.refuses(CHAT, HELLO | {"grammar": "start: private"})
    wait_until(lambda: server.log.count(CHAT) >= done + 3)
    assert "private" not in server.log and "warm" not in server.log


def test_sigterm_lets_a_request_finish_and_refuses_new_ones(sixfold, tiny):
    with Server(sixfold, tiny()) as server, server.socket() as own:
        body = json.dumps(HELLO).encode()
        own.sendall(f"POST {CHAT} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert own.recv(100).startswith(b"HTTP/1.1 100")
        time.sleep(0.2)  # For it to be admitted.
        server.process.terminate()
        wait_until(lambda: server.request("/health").status == 503)
        assert server.refuses(CHAT, HELLO, status=503)["code"] == "draining"
        own.sendall(body)
        assert b'"finish_reason"' in own.makefile("rb").read()
        assert server.process.wait() == 0


def test_draining_has_an_end(sixfold, endless):
    with Server(sixfold, endless, "--drain", 0) as server:
        response = server.open(
            "/v1/completions", {"prompt": "a", "max_tokens": 10**6, "ignore_eos": True, "stream": True}
        )
        assert response.getresponse().readline().startswith(b"data: ")
        server.process.terminate()
        assert server.process.wait() == 0
