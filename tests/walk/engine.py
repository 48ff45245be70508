"""One run of the engine, which may be interrupted and cannot last for ever."""

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass, field

import psutil

INTERRUPTIONS = ("ctrl-c", "kill-plugin", "kill-engine")
_PATIENCE = 90  # seconds; the program's own timeouts end every honest wait long before
_PARTIAL = ("--target", "--exclude")


@dataclass
class Run:
    arguments: tuple
    output: str = ""
    failed: bool = False
    hung: bool = False
    interrupted: str | None = None
    messages: list = field(default_factory=list)

    @property
    def verb(self):
        return self.arguments[0]

    @property
    def replaced(self):
        return [self.arguments[index + 1] for index, word in enumerate(self.arguments) if word == "--replace"]

    @property
    def finished_deployment(self):
        return self.verb == "up" and not self.failed and not any(flag in self.arguments for flag in _PARTIAL)


def execute(stack, arguments, interruption=None, after_writes=1):
    """An interruption comes once the clouds have had so many writes. A run with fewer is left alone."""
    run, earlier = Run(arguments), len(stack.writes())
    process = stack.start(*arguments, "--non-interactive")
    deadline = time.monotonic() + _PATIENCE
    try:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.output = process.communicate(timeout=0.02 if interruption else 1)[0]
                break
            if time.monotonic() > deadline:
                run.hung = True
                _kill(_family(process))
                run.output = _output_so_far(process)
                break
            if interruption and not run.interrupted and len(stack.writes()) - earlier >= after_writes:
                run.interrupted = interruption
                _interrupt(process, interruption)
    finally:
        _kill(_family(process))
    run.failed = run.hung or bool(process.returncode)
    return run


def _output_so_far(process):
    try:
        return process.communicate(timeout=5)[0]
    except subprocess.TimeoutExpired as error:  # an orphaned plugin holds the pipe open
        return (error.output or b"").decode(errors="replace")


def _family(process):
    """Nothing once the engine has been reaped, for its ID may then be another's."""
    if process.poll() is not None:
        return []
    engine = psutil.Process(process.pid)
    return [engine, *engine.children(recursive=True)]


def _interrupt(process, how):
    family = _family(process)
    if how == "kill-engine":
        _kill(family)
    elif how == "kill-plugin":
        _kill([each for each in family if _is_plugin(each)])
    elif family:
        os.killpg(process.pid, signal.SIGINT)


def _is_plugin(process):
    with contextlib.suppress(psutil.Error):
        return "twinpool_provider" in " ".join(process.cmdline())
    return False


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
