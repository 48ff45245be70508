"""Install the wheel, and the Git source, into clean environments outside the checkout, and run the main job in each.

The first install also publishes its pack and the checkout's, each of which must then refuse a pool by itself.
It takes the dependencies from the package index, so it is no part of `make test`. PYTHONS lists further interpreters.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from published_pack import publish_and_install

ROOT = Path(__file__).parent.parent.resolve()
OVERSIZED_POOL = """
from pulumi_azure_native import batch

batch.Pool("bare", resource_group_name="ml", account_name="mlbatch", vm_size="Standard_D4s_v3", task_slots_per_node=999)
"""


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None, fails: bool = False) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if bool(done.returncode) != fails:
        sys.exit(f"`{' '.join(map(str, command))}` ended with {done.returncode}:\n{done.stdout}")
    return done.stdout


def main_job(python: str, source: str, project: Path, publishes: bool) -> None:
    project.mkdir()
    run(python, "-m", "venv", ".venv", cwd=project)
    tools = project / ".venv" / "bin"
    run(tools / "python", "-m", "pip", "install", "--quiet", "--no-compile", source, cwd=project)
    (tools / "pulumi").symlink_to((Path(sys.prefix) / "bin" / "pulumi").resolve())
    others = [each for each in os.environ["PATH"].split(os.pathsep) if not Path(each).is_relative_to(ROOT)]
    env = os.environ | {"PATH": os.pathsep.join([str(tools), *others]), "PULUMI_HOME": str(project / "home")}
    env = {key: value for key, value in env.items() if key not in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")}

    def twinpool(*arguments: str, fails: bool = False) -> str:
        return run(tools / "twinpool", *arguments, cwd=project, env=env, fails=fails)

    def pulumi(*arguments: str, fails: bool = False) -> str:
        return twinpool("sandbox", "run", "--", "pulumi", *arguments, "--non-interactive", fails=fails)

    twinpool("init")
    twinpool("check", ".")
    twinpool("install-plugin")
    schema = run(
        tools / "pulumi",
        "package",
        "get-schema",
        "twinpool",
        cwd=project / "policies",
        env=env
        | {
            "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        },
    )
    assert "twinpool:index:Cluster" in json.loads(schema)["resources"]
    up = ("up", "--yes", "--skip-preview", "--policy-pack", "policies")
    pulumi("stack", "init", "dev")
    pulumi(*up)
    if publishes:
        # A bare resource, as a Cluster would refuse it with no pack at all.
        program = (project / "__main__.py").read_text()
        (project / "__main__.py").write_text(program + OVERSIZED_POOL)
        for name, pack in (("starter", project / "policies"), ("checkout", ROOT / "policies")):
            installed = publish_and_install(pack, project.parent / name, env)
            refusal = pulumi("preview", "--policy-pack", str(installed), fails=True)
            assert re.search(r"mandatory.*batch-task-slots", refusal), refusal
        (project / "__main__.py").write_text(program)
    for key, value in (("machineType", "a2-ultragpu-1g"), ("gpuPartitionSize", "1g.10gb")):
        pulumi("config", "set", "--plaintext", "--path", f"clusters.research.pools.cpu.{key}", value)
    [token] = set(re.findall(r"approveReplace: (\w{8})", pulumi(*up, fails=True)))
    pulumi("config", "set", "--plaintext", "--path", "clusters.research.approveReplace", token)
    assert "2 replaced" in pulumi(*up)
    pulumi("destroy", "--yes", "--skip-preview")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)
        wheel = str(next(folder.glob("*.whl")))
        installs = [(sys.executable, f"git+{ROOT.as_uri()}")]
        installs += [(python, wheel) for python in (sys.executable, *os.environ.get("PYTHONS", "").split())]
        for number, (python, source) in enumerate(installs):
            main_job(python, source, folder / f"project{number}", publishes=number == 0)
            print(
                f"The main job ran on {run(python, '--version', cwd=folder).strip()}, from {source.rpartition('/')[2]}",
                flush=True,
            )


if __name__ == "__main__":
    main()
