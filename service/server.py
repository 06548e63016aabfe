"""Listening for HTTP."""

import logging
import socket

import uvicorn

from eigenpress.errors import OptionError, ServiceError
from eigenpress.jobs.settings import Settings
from eigenpress.service.access import is_loopback
from eigenpress.service.app import create_app


class Server:
    """It binds at once, so that a wrong address is told before anything else starts."""

    def __init__(self, settings: Settings, host: str, port: int) -> None:
        if not settings.api_keys and not is_loopback(host):
            raise OptionError(
                f"with no API key, anyone who can reach {host} could read every job; "
                "set EIGENPRESS_API_KEYS=NAME:SECRET, or listen on 127.0.0.1"
            )
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise ServiceError(f"cannot listen on {shown}:{port}: {error.strerror}") from error
        # Accepted connections inherit this. Without it each answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"
        app = create_app(settings)
        self._context = app.state.context
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=round(settings.stop_seconds),
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = self._context.stopping = True
