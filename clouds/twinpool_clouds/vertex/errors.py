"""Why a call failed, in words that tell quota, stockout, permission and bad input apart."""

from __future__ import annotations

import json
import re
from typing import Any

from twinpool_clouds.errors import Failure

_GRPC_STATUS = {
    1: "CANCELLED",
    3: "INVALID_ARGUMENT",
    4: "DEADLINE_EXCEEDED",
    5: "NOT_FOUND",
    6: "ALREADY_EXISTS",
    7: "PERMISSION_DENIED",
    8: "RESOURCE_EXHAUSTED",
    9: "FAILED_PRECONDITION",
    13: "INTERNAL",
    14: "UNAVAILABLE",
    16: "UNAUTHENTICATED",
}
_HTTP_STATUS = {400: 3, 401: 16, 403: 7, 404: 5, 409: 6, 429: 8}
_STOCKOUT = re.compile(
    r"stock.?out|RESOURCE_POOL_EXHAUSTED|resources? (are|is) insufficient|insufficient (resources|capacity)"
    r"|not (have )?enough (resources|capacity)",
    re.IGNORECASE,
)
_HARDWARE_QUOTA = re.compile(r"custom_model_training|restricted_image_training|_gpus|_cpus|GPUs|CPUs")
_ADVICE = {
    "Stockout": "Google has no such machines free here now. Try later, in another region, or with another machine.",
    "Quota": "Ask for more quota in this region; `twinpool plan` shows what the pools need.",
    "Permission": "Creating and deleting clusters takes roles/aiplatform.admin, and jobs roles/aiplatform.user.",
    "Credentials": "The credentials were not accepted. An access token may have expired.",
    "Bad input": "",
}


class ServiceError(Failure):
    """An error as the service states it, in a reply (`http` is its status) or inside an operation or resource."""

    def __init__(self, error: Any, http: int | None = None, retry_after: float = 0) -> None:
        self.from_service = isinstance(error, dict)  # a proxy's error page has no such body
        error = error if isinstance(error, dict) else {"message": str(error)}
        code = error.get("code") if http is None else _HTTP_STATUS.get(http)
        self.http, self.retry_after = http, retry_after
        self.status = str(error.get("status") or _GRPC_STATUS.get(code or 0, "UNKNOWN"))
        self.said = " ".join([str(error.get("message", "")), *(json.dumps(each) for each in error.get("details", ()))])
        lead = f"{self.kind}: " if self.kind else ""
        code_text = f"{http} {self.status}" if http else self.status
        super().__init__(f"{lead}Vertex AI answered {code_text}: {self.said}\n{_ADVICE.get(self.kind, '')}".strip())

    @property
    def kind(self) -> str:
        if self.status in ("RESOURCE_EXHAUSTED", "UNAVAILABLE") and _STOCKOUT.search(self.said):
            return "Stockout"
        return {
            "RESOURCE_EXHAUSTED": "Quota",
            "PERMISSION_DENIED": "Permission",
            "UNAUTHENTICATED": "Credentials",
            "INVALID_ARGUMENT": "Bad input",
        }.get(self.status, "")

    @property
    def passes(self) -> bool:
        if self.http == 429:
            return self.kind == "Quota" and not _HARDWARE_QUOTA.search(self.said)
        return self.http is not None and (self.http == 408 or (self.http >= 500 and self.http != 501))
