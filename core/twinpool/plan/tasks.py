"""A workload's role as a Batch task, in the JSON that the data plane and `az batch task create` take."""

from __future__ import annotations

import re
import shlex
from typing import Any

from twinpool.model.findings import WARNING, Finding
from twinpool.model.values import Body, attempt, dig, known, present
from twinpool.plan.batch import Twin
from twinpool.plan.roles import Role

# A Vertex AI replica is root in its container, and the nodes of a multi-instance task must share one user.
_USER = {"autoUser": {"scope": "pool", "elevationLevel": "admin"}}
_MAX_ID = 64
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


def task_template(role: Role, workload: Body, twin: Twin) -> Body:
    argv = attempt(_argv, role, twin)
    if attempt(lambda: bool(twin.partition) and not command_of(role)) is True:
        path = ("workloads", role.workload, "workerPoolSpecs", role.position, "containerSpec", "command")
        message = "Without a command the Batch task cannot be pinned, so the tasks of one node would share a slice."
        twin.findings.append(Finding("twin-unpinned", WARNING, path, message, "Repeat the image's entrypoint here."))
    timeout = dig(workload, "scheduling", "timeout")
    return present(
        id=re.sub(r"[^\w-]", "-", role.workload, flags=re.ASCII)[: _MAX_ID - 3] + f"-{role.position}",
        commandLine=attempt(lambda: _join(argv[1])),
        containerSettings=present(
            imageName=role.image,
            containerRunOptions=attempt(lambda: argv[0] and _join(["--entrypoint", argv[0]])),
            registry=attempt(lambda: role.image and twin.identity_registry(role.image)),
            workingDirectory="containerImageDefault",
        ),
        environmentSettings=attempt(_environment, role),
        multiInstanceSettings=attempt(_multi_instance, role, twin, argv),
        requiredSlots=1,
        constraints=attempt(lambda: {"maxWallClockTime": f"PT{known(timeout).upper()}"} if timeout else None),
        userIdentity=_USER,
    )


def _join(words: list[str]) -> str:
    """`shlex.join` breaks a word apart at an apostrophe, and Pulumi masks a secret only where it is whole."""
    return " ".join(
        f'"{word}"' if "'" in word and not _SPECIAL_IN_DOUBLE_QUOTES.search(word) else shlex.quote(word)
        for word in words
    )


def _process(role: Role) -> Any:
    return role.worker.get("containerSpec", role.worker.get("pythonPackageSpec", {}))


def _words(values: Any) -> list[str]:
    return [known(word) for word in values]


def command_of(role: Role) -> list[str]:
    """What the role runs in place of the image's entrypoint: nothing, if it keeps the entrypoint."""
    process = _process(role)
    if "containerSpec" in role.worker:
        return _words(process.get("command", []))
    fetch = shlex.join(["gsutil", "cp", *_words(process.get("packageUris", []))])
    module = shlex.quote(known(process.get("pythonModule", "")))
    script = f'd=$(mktemp -d) && {fetch} "$d" && python -m pip install "$d"/* && exec python -m {module} "$@"'
    return ["/bin/sh", "-c", script, "sh"]


def _argv(role: Role, twin: Twin) -> tuple[str | None, list[str]]:
    """The entrypoint, if it is overridden, and its arguments: Batch passes the command line to the entrypoint."""
    command, arguments = command_of(role), _words(_process(role).get("args", []))
    if not command:
        return None, arguments
    if twin.partition:
        from twinpool.mig import pinned

        command = pinned([*command, *arguments])
        return command[0], command[1:]
    if spans_nodes(role, twin):  # both of its command lines must go through one entrypoint
        return "/bin/sh", ["-c", 'exec "$@"', "sh", *command, *arguments]
    return command[0], [*command[1:], *arguments]


def spans_nodes(role: Role, twin: Twin) -> bool:
    return bool(known(role.replicas) > 1 and twin.slots == 1 and known(twin.inter_node) == "Enabled")


def _multi_instance(role: Role, twin: Twin, argv: Any) -> Body | None:
    """Batch runs the command line on the primary alone, so the coordination command starts it on the others."""
    if not spans_nodes(role, twin) or argv[0] is None:
        return None
    others = '[ "$AZ_BATCH_IS_CURRENT_NODE_MASTER" = true ] || nohup "$@" &'
    return {
        "numberOfInstances": role.replicas,
        "coordinationCommandLine": _join(["-c", others, "sh", "/bin/sh", *argv[1]]),
    }


def _environment(role: Role) -> list[Body] | None:
    """Batch expands nothing, so Vertex AI's `$(NAME)` and `$$` are worked out here."""
    values: dict[str, Any] = {}

    def expand(text: str) -> str:
        return re.sub(r"\$\$|\$\((\w+)\)", lambda m: known(values.get(m[1], m[0])) if m[1] else "$", known(text))

    for variable in _process(role).get("env", []):
        values[known(variable.get("name", ""))] = attempt(expand, variable.get("value", ""))
    return [{"name": name, "value": value} for name, value in values.items()] or None
