"""What the plugin adds to a cloud's failures: a resource to record, and secrets to hide."""

import json
import re
from typing import Any

from twinpool.model.values import Body, Secret, leaves, reveal
from twinpool_clouds.errors import Failure


class PartialFailure(Failure):
    """It failed, but something exists that Pulumi must record."""

    def __init__(self, reason: object, resource_id: str, outputs: Body) -> None:
        super().__init__(str(reason))
        self.resource_id, self.outputs = resource_id, outputs


def scrub(text: str, *trees: Any) -> str:
    """The service quotes bad values back, and they may be secrets."""
    secrets = [reveal(leaf) for leaf in leaves(list(trees)) if type(leaf) is Secret]
    words = {
        form for word in leaves(secrets) if isinstance(word, str) and word for form in (word, json.dumps(word)[1:-1])
    }
    for word in sorted(words, key=len, reverse=True):
        text = text.replace(word, "[secret]") if len(word) > 3 else re.sub(rf"\b{re.escape(word)}\b", "[secret]", text)
    return text
