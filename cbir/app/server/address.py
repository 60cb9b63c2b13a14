"""The loopback socket, opened before anything slow so that a port in use is told at once."""

import errno
import socket

from cbir.errors import CbirError

HOST, DEFAULT_PORT = "127.0.0.1", 8765


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened by this user"
        raise CbirError(
            f"port {port} {cause}; name another with --port, or --port 0 for any free one"
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
