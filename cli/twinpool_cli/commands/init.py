"""`twinpool init`"""

import argparse
import json
import re
import sys
from importlib import metadata
from pathlib import Path

from twinpool import __version__
from twinpool.model.errors import InputError
from twinpool.stack.project import PROJECT_FILES
from twinpool.stack.settings import FILE_NAME

TEMPLATES = Path(__file__).parent.parent / "templates"
DISTRIBUTION = "pulumi-twinpool"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="where to write (default: here)")
    parser.add_argument("--name", default="training", help="the Pulumi project's name (default: training)")
    parser.add_argument("--stack", default="dev", help="the first stack's name (default: dev)")
    parser.epilog = "No file is overwritten. An existing project gets only the pack, the schema and the workflow."


def requirement() -> str:
    """This very installation's source. The bare name would fetch whatever an index has under it."""
    origin = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{DISTRIBUTION} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"{DISTRIBUTION} @ {origin['url']}" if origin else f"{DISTRIBUTION}=={__version__}"


def _runtime(folder: Path, way_up: str) -> str:
    """Names the virtual environment only if it lies in the project. Otherwise Pulumi takes the Python on PATH."""
    environment = Path(sys.prefix).resolve()
    if not environment.is_relative_to(folder.resolve()):
        return "runtime: python\n"
    path = json.dumps(way_up + environment.relative_to(folder.resolve()).as_posix())
    return f"runtime:\n  name: python\n  options:\n    virtualenv: {path}\n"


def starter_files(folder: Path, name: str, stack: str) -> dict[str, str]:
    def template(file: str) -> str:
        return (TEMPLATES / file).read_text(encoding="utf-8")

    files = {}
    if not any((folder / each).exists() for each in PROJECT_FILES):
        files = {
            "Pulumi.yaml": f"name: {json.dumps(name)}\n{_runtime(folder, '')}",
            "__main__.py": "from pulumi_twinpool import deploy_stack\n\ndeploy_stack()\n",
            f"Pulumi.{stack}.yaml": template("stack.yaml").replace("PROJECT:", f"{name}:"),
        }
    return files | {
        "twinpool.schema.json": template("stack.schema.json"),
        "policies/PulumiPolicy.yaml": _runtime(folder, "../"),
        "policies/__main__.py": "from twinpool_policies.crossguard import serve\n\nserve()\n",
        FILE_NAME: json.dumps({"settings": {"waivers": []}}, indent=2) + "\n",
        "requirements.txt": f"{requirement()}\n",
        ".github/workflows/twinpool.yml": template("workflow.yml"),
        ".gitignore": ".venv/\n.sandbox/\n__pycache__/\n",
    }


def run(args: argparse.Namespace) -> int:
    for option in ("name", "stack"):
        if not _NAME.fullmatch(getattr(args, option)):
            raise InputError(
                f"--{option} may hold letters, digits, '-', '_' and '.', and starts with one of the first two."
            )
    try:
        for name, text in starter_files(args.folder, args.name, args.stack).items():
            file = args.folder / name
            if file.exists():
                print(f"kept   {file}")
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            print(f"wrote  {file}")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    if "file://" in requirement():
        print("\nThe workflow installs from requirements.txt. Give twinpool a source there that your CI can reach.")
    print(
        "\nTry it in that folder, with no cloud account:\n"
        "  twinpool plan\n"
        f"  twinpool sandbox run -- pulumi stack init {args.stack}\n"
        "  twinpool sandbox run -- pulumi up --policy-pack policies"
    )
    return 0
