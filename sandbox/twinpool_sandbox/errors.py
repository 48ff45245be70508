"""What can go wrong: in setting a sandbox up, and in a request to it."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

_GOOGLE_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_ARM_CODES = {
    400: "BadRequest",
    401: "InvalidAuthenticationToken",
    403: "AuthorizationFailed",
    404: "ResourceNotFound",
    409: "Conflict",
    429: "TooManyRequests",
    500: "InternalServerError",
    503: "ServiceUnavailable",
}
_BATCH_CODES = {
    400: "InvalidInput",
    401: "AuthenticationFailed",
    403: "PermissionDenied",
    500: "InternalError",
    503: "ServerBusy",
}


class SandboxError(Exception):
    """The sandbox cannot start, or cannot run the command. The message is meant for the user."""


class ApiError(Exception):
    """A refusal by one of the clouds. `status` is its symbolic name, by default the usual one for the HTTP code."""

    def __init__(
        self, code: int, message: str, status: str | None = None, details: list[Json] | None = None, target: str = ""
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.status, self.details, self.target = code, message, status, details, target

    def for_google(self) -> Json:
        status = self.status or _GOOGLE_STATUSES.get(self.code, "UNKNOWN")
        return self._envelope(code=self.code, message=self.message, status=status)

    def for_arm(self) -> Json:
        code = self.status or _ARM_CODES.get(self.code, "Error")
        return self._envelope(code=code, message=self.message, target=self.target)

    def for_batch(self) -> Json:
        """The data plane's format, which is not ARM's."""
        code = self.status or _BATCH_CODES.get(self.code) or _ARM_CODES.get(self.code, "Error")
        error: Json = {"code": code, "message": {"lang": "en-US", "value": self.message}}
        if self.details:
            error["values"] = [{"key": each.get("code"), "value": each.get("message")} for each in self.details]
        return error

    def _envelope(self, **fields: object) -> Json:
        return {"error": {key: value for key, value in {**fields, "details": self.details}.items() if value}}


def failed_precondition(message: str) -> ApiError:
    return ApiError(400, message, "FAILED_PRECONDITION")


def refuse_fields(problems: list[tuple[str, str]]) -> None:
    """Raise Vertex's numbered list of (field, message) pairs, if there are any."""
    if not problems:
        return
    items = "".join(f"\t{n}.Field: {field}; Message: {text}" for n, (field, text) in enumerate(problems, start=1))
    violations = [{"field": field, "description": text} for field, text in problems]
    detail = {"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": violations}
    raise ApiError(400, f"List of found errors:{items}", details=[detail])
