"""The stand-ins' connection to the sandbox's server. It never retries, so one scripted fault is one failed step."""

from __future__ import annotations

import json
import os
import threading
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from ..errors import Json
from ..exchange import Reply


class PluginError(Exception):
    """A failed step, to be shown by the engine. `code` is the HTTP status, if the server gave one."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class Client:
    def __init__(self, endpoint_variable: str) -> None:
        self._variable = endpoint_variable
        self._per_thread = threading.local()

    def send(self, method: str, target: str, body: Json | None = None) -> Reply:
        connection = self._connection()
        headers = {"Authorization": "Bearer sandbox", "Content-Type": "application/json"}
        try:
            connection.request(method, target, None if body is None else json.dumps(body).encode(), headers)
            response = connection.getresponse()
            content = json.loads(response.read() or b"{}")
        except (OSError, HTTPException) as error:
            connection.close()
            raise PluginError(f"{method} {target} failed: {error}") from error
        if response.status >= 400:
            problem = content["error"]
            details = f" Details={json.dumps(problem['details'])}" if "details" in problem else ""
            status = problem.get("status", problem["code"])
            raise PluginError(
                f'Status={response.status} Code="{status}" Message="{problem["message"]}"{details}', response.status
            )
        return Reply(content, response.status, dict(response.getheaders()))

    def json(self, method: str, target: str, body: Json | None = None) -> Json:
        reply = self.send(method, target, body).body
        return reply if isinstance(reply, dict) else {}  # only Ray answers with a list

    def find(self, target: str) -> Json | None:
        try:
            return self.json("GET", target)
        except PluginError as error:
            if error.code == 404:
                return None
            raise

    def _connection(self) -> HTTPConnection:
        if not hasattr(self._per_thread, "connection"):
            if self._variable not in os.environ:
                raise PluginError("This plugin is a stand-in, and works only under `twinpool sandbox run`.")
            self._per_thread.connection = HTTPConnection(urlsplit(os.environ[self._variable]).netloc, timeout=60)
        connection: HTTPConnection = self._per_thread.connection
        return connection
