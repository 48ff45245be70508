"""The lagging export reaches a Python process that is started with the stack's environment."""

import json
import sys

from tests.support.lagging import catch_up, lag

EXPORT = "import subprocess; print(subprocess.run(['pulumi', 'stack', 'export'], capture_output=True).stdout.decode())"


def test_an_export_lags_until_it_catches_up(stack):
    def seen():
        return json.loads(stack.run(sys.executable, "-c", EXPORT))

    lag(stack, '{"old": true}')
    assert seen() == {"old": True}
    catch_up(stack)
    assert seen() == json.loads(stack.export())
