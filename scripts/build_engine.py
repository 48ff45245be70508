"""Build the pinned current Pulumi CLI, and put it with its language hosts in the environment's `current/bin`."""

import shutil
import subprocess
import sys
from pathlib import Path

MODULES = Path(__file__).parent / "engine"
ENVIRONMENT = Path(sys.prefix)
TARGET = ENVIRONMENT / "current" / "bin"
_VERSION_SYMBOL = "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version"


def go(module: str, *arguments: str) -> str:
    return subprocess.run(
        ["go", *arguments], cwd=MODULES / module, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def main() -> None:
    if shutil.which("go") is None:
        sys.exit("Building the current Pulumi CLI needs Go on PATH. `make test` and `make demo` do not.")
    TARGET.mkdir(parents=True, exist_ok=True)
    version = go("cli", "list", "-m", "-f", "{{.Version}}", "github.com/pulumi/pulumi/pkg/v3").strip()
    go("cli", "build", "-o", f"{TARGET}/", "-ldflags", f"-s -w -X {_VERSION_SYMBOL}={version}", "tool")
    go("yaml", "build", "-o", f"{TARGET}/", "-ldflags", "-s -w", "tool")
    # The Python host is not published as a module, so the one beside the environment's own CLI serves.
    for host in (ENVIRONMENT / "bin" / "pulumi").resolve().parent.glob("pulumi-*python*"):
        (TARGET / host.name).unlink(missing_ok=True)
        (TARGET / host.name).symlink_to(host)


if __name__ == "__main__":
    main()
