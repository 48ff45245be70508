"""The process of a stand-in, as the engine starts it: its first argument is the plugin's name."""

from __future__ import annotations

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from .azure.package import AzurePackage
from .gcp import GcpPackage
from .service import Service

_LARGEST_MESSAGE = 400 * 1024 * 1024  # the engine's own limit


def serve() -> None:
    name, engine = sys.argv[1], os.getppid()
    service = Service(name, GcpPackage() if name == "gcp" else AzurePackage())
    options = [("grpc.max_receive_message_length", _LARGEST_MESSAGE)]
    server = grpc.server(ThreadPoolExecutor(max_workers=8), [service.handler()], options=options)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    # Newer engines end a plugin with SIGINT, and there is nothing to save.
    signal.signal(signal.SIGINT, lambda number, frame: os._exit(0))
    print(port, flush=True)
    while os.getppid() == engine:  # an engine that was killed cannot stop its plugins
        server.wait_for_termination(timeout=1)
    os._exit(0)
