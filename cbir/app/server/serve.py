"""Runs the server until it is interrupted."""

import secrets
import socket
import webbrowser
from contextlib import closing, suppress
from threading import Thread

import uvicorn

from cbir.app.server.application import application
from cbir.app.server.deadline import exit_within
from cbir.app.server.library import Library
from cbir.progress import say

SECONDS_TO_FINISH_REQUESTS = 2


def http_server(library: Library, token: str, port: int) -> uvicorn.Server:
    config = uvicorn.Config(
        application(library, token, port),
        log_level="warning",  # a log of requests would hold the token
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH_REQUESTS,
    )
    return uvicorn.Server(config)


def serve(library: Library, listener: socket.socket, browser: bool) -> None:
    (host, port), token = listener.getsockname(), secrets.token_urlsafe(24)
    server = http_server(library, token, port)
    address = f"http://{host}:{port}/?token={token}"
    with closing(library), suppress(KeyboardInterrupt):
        library.start()
        say(f"Serving {library.root} at this address, until Ctrl-C:")
        print(address, flush=True)
        if browser:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.run([listener])
    exit_within(SECONDS_TO_FINISH_REQUESTS, 0)
