"""The one error type that people and agents are shown."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from heapq import nlargest
from itertools import pairwise
from typing import Any

_RETRYABLE = frozenset({"input_busy", "stale_frame", "target_unavailable", "timeout"})
_MAX_MEANT = 11
_SHORTLIST = 50  # Comparing two names closely takes up to a millisecond, and there may be thousands.


class JumpseatError(Exception):
    """A failure with a stable `code`, a `message` that names the cause and a `hint` at the next step.

    The codes are `invalid_argument`, `out_of_bounds`, `stale_frame`, `input_busy`, `permission_denied`,
    `unsupported`, `target_unavailable`, `limit_exceeded`, `timeout`, `cancelled` and `internal`.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        hint: str | None = None,
        retryable: bool | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(f"{message} {hint}" if hint else message)
        self.code = code
        self.message = message
        self.hint = hint
        self.retryable = code in _RETRYABLE if retryable is None else retryable
        self.details = dict(details or {})

    def as_dict(self) -> dict[str, Any]:
        """The form that a failed tool call carries."""
        hint = {"hint": self.hint} if self.hint else {}
        return {
            "code": self.code,
            "message": self.message,
            "retryable": self.retryable,
            **hint,
            **self.details,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> JumpseatError:
        """The reverse of `as_dict`."""
        rest = dict(data)
        code, message = rest.pop("code", "internal"), rest.pop("message", "")
        hint, retryable = rest.pop("hint", None), rest.pop("retryable", None)
        return cls(code, message, hint=hint, retryable=retryable, details=rest)


def nearest(name: str, valid: Iterable[str], *, cutoff: float = 0) -> str | None:
    """The valid name most like `name`, or None when none is as alike as `cutoff`, from 0 to 1."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in valid}
    asked = name[:128].casefold()
    pairs = set(pairwise(asked))

    def likeness(choice: str) -> float:
        return len(pairs.intersection(pairwise(choice))) / (len(asked) + len(choice) + 1)

    found = get_close_matches(asked, nlargest(_SHORTLIST, by_folded, likeness), n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def unknown(
    what: str, name: str, valid: Iterable[str], *, otherwise: str | None = None, meant: Collection[str] = ()
) -> JumpseatError:
    """The error for a name that is not among `valid`; `otherwise` is the hint when nothing is valid.

    Where some are known to be likelier than the rest, and equally so, `meant` has them.
    """
    guess = nearest(name, meant or valid)
    shown = name if len(name) <= 80 else name[:80] + "…"
    hint = f"Did you mean {guess!r}?" if guess is not None else otherwise
    if others := [repr(each) for each in meant if each != guess]:
        more = f" and {len(others) - _MAX_MEANT} more" if len(others) > _MAX_MEANT else ""
        hint = (
            f"{hint} There {'are' if len(others) > 1 else 'is'} also {', '.join(others[:_MAX_MEANT])}{more}."
        )
    return JumpseatError("invalid_argument", f"There is no {what} named {shown!r}.", hint=hint)
