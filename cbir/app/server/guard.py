"""Who is answered, how much they may send, and what a browser may do with the reply."""

import hmac
import re
from base64 import b64encode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.app.server.errors import refusal

MAX_BODY_BYTES, MAX_UPLOAD_BYTES = 1_000_000, 100_000_000
# Any port will do, so that an SSH tunnel works.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
UPLOAD = re.compile(r"/api/searches/([^/]+/pictures|files)")
NO_TOKEN = "open the address that `cbir serve` printed, which carries its token"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The API needs the token. The page's own files hold nothing private, and do not.

    The token is never a cookie, since a browser sends those to every port of a host. Nor is it in
    the address of a picture or a download, which people copy and browsers record. Such an address
    has a signature of its path instead.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refused = self._refusal(request)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        await (refused or self.app)(scope, receive, with_headers)

    def _admits(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given, right = bearer, self.token.encode()
        if not bearer and request.method == "GET":
            path = request.scope["path"].encode(errors="replace")
            given = request.query_params.get("signature", "")
            right = b64encode(hmac.digest(right, path, "sha256"))
        return hmac.compare_digest(given.encode(errors="replace"), right)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not LOOPBACK.fullmatch(host):
            return refusal(403, "this server answers only at 127.0.0.1 and localhost")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "this server answers only its own page")
        if path.startswith("/api") and not self._admits(request):
            return refusal(401, NO_TOKEN)
        if "transfer-encoding" in headers:
            return refusal(411, "a request's body needs a Content-Length")
        limit = MAX_UPLOAD_BYTES if UPLOAD.fullmatch(path) else MAX_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return refusal(413, f"this request is over the limit of {limit // 10**6} MB")
        return None
