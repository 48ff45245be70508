"""`twinpool install-plugin`"""

import argparse
import os
import sys
from pathlib import Path

from twinpool import __version__
from twinpool.model.errors import InputError
from twinpool_sandbox.plugins import install_plugin

# -P would keep the project's own modules from shadowing the plugin's imports, but needs Python 3.11.
PLUGIN = (__version__, [sys.executable, "-c", "import sys; del sys.path[0]; import twinpool_provider.__main__"])


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It goes into $PULUMI_HOME (by default ~/.pulumi), and runs from this Python environment."


def run(args: argparse.Namespace) -> int:
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    try:
        launcher = install_plugin(home, "twinpool", *PLUGIN)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    print(f"Installed {launcher}")
    return 0
