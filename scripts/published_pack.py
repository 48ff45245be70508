"""Publish a policy pack to a stand-in for Pulumi Cloud on loopback, and install what arrived as the engine does."""

import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import yaml


def _publish(pack: Path, env: dict[str, str]) -> None:
    command = ["pulumi", "policy", "publish", "tester", "--non-interactive"]
    cli = subprocess.Popen(command, cwd=pack, env=env, stdout=subprocess.DEVNULL, start_new_session=True)
    cli.wait()
    for process in psutil.process_iter():  # CLI 3.125 leaves the pack running, in the session made for it above
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == cli.pid:
                process.terminate()
    assert cli.returncode == 0, f"{pack} was not published"


def _upload(pack: Path, env: dict[str, str]) -> bytes:
    uploads = []

    class Service(BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == "PUT":
                uploads.append(body)
            self.send_response(200)
            self.end_headers()
            reply = {"githubLogin": "tester", "version": 1, "uploadURI": f"{url}/pack"}
            with suppress(ConnectionError):  # the CLI hangs up on answers that it does not need
                self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *arguments: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = env | {"PULUMI_BACKEND_URL": url, "PULUMI_ACCESS_TOKEN": "stand-in", "PULUMI_SKIP_UPDATE_CHECK": "true"}
        _publish(pack, env)
        server.shutdown()
    [upload] = uploads
    return upload


def publish_and_install(pack: Path, folder: Path, env: dict[str, str]) -> Path:
    """Returns the installed pack, which has only what was uploaded and what its requirements name."""
    with tarfile.open(fileobj=io.BytesIO(_upload(pack, env))) as archive:
        assert all(each.isfile() and "venv/" not in each.name for each in archive), "an environment was uploaded"
        archive.extractall(folder, filter="data")
    installed = folder / "package"
    environment = (
        installed / yaml.safe_load((installed / "PulumiPolicy.yaml").read_text())["runtime"]["options"]["virtualenv"]
    )
    assert installed.resolve() in environment.resolve().parents, "the pack's environment is outside it"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    install = ["-m", "pip", "install", "--quiet", "--no-compile", "--requirement", "requirements.txt"]
    subprocess.run([environment / "bin" / "python", *install], cwd=installed, env=env, check=True)
    return installed
