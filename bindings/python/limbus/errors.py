"""The C library's statuses, as exceptions and advice."""

from dataclasses import dataclass

from ._native import ffi, lib


def text(characters: object) -> str:
    return str(ffi.string(characters), errors="replace") if characters else ""


class Error(Exception):
    """A failed call. `code` is a stable name, such as "bad_image"; str() gives the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class PoorImage(Error):
    """Another capture may succeed."""

    @property
    def advice(self) -> str:
        """What to tell the person."""
        return ADVICE[self.code]


@dataclass(slots=True)
class Reason:
    """Why an image is unfit, or an answer undecided."""

    code: str
    message: str


def reason_of(status: int) -> Reason | None:
    return Reason(text(lib.limbus_status_code(status)), text(lib.limbus_status_message(status))) if status else None


ADVICE = {
    reason.code: reason.message
    for status in ffi.typeof("limbus_status").elements
    if status >= lib.LIMBUS_NO_IRIS and (reason := reason_of(status))
}


def check(status: int, subject: str = "") -> None:
    if status:
        code, cause = text(lib.limbus_status_code(status)), text(lib.limbus_last_error())
        raise (PoorImage if code in ADVICE else Error)(code, f"{subject}: {cause}" if subject else cause)
