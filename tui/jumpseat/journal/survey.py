"""One quick pass over a shell's recording: when it was busy, and what is missing from it."""

from __future__ import annotations

import msgspec

from jumpseat.journal.casts import DAMAGED, Cast, steps

QUIET_SECONDS = 1.0
CAPPED = "output past the shell's cap was dropped"


class Gap(msgspec.Struct, frozen=True, array_like=True):
    """A stretch of time that was not recorded. Without an `end` it lasts to the end of the session."""

    start: float
    end: float | None
    reason: str


class Survey(msgspec.Struct):
    end: float = 0.0
    busy: list[tuple[float, float]] = []  # stretches of output with no pause longer than QUIET_SECONDS
    gaps: list[Gap] = []
    damaged: int = 0  # lines
    torn: bool = False


def survey(casts: list[Cast]) -> Survey:
    found = Survey(damaged=sum(cast.damaged for cast in casts))
    for step in steps(casts):
        time = step.place.clock / 1e6
        if step.fresh and found.end:
            found.gaps.append(Gap(start=found.end, end=time, reason=step.fresh.header.jumpseat.gap or CAPPED))
        elif step.code == "m":
            found.gaps.append(Gap(start=time, end=None, reason=step.data[:200]))
        elif step.code == DAMAGED:
            found.torn = bool(step.data)
            found.damaged += not step.data
        elif step.code == "o" and step.data:
            for index in range(len(found.gaps) - 1, -1, -1):
                if found.gaps[index].end is not None:
                    break
                found.gaps[index] = msgspec.structs.replace(found.gaps[index], end=time)
            if found.busy and time - found.busy[-1][1] <= QUIET_SECONDS:
                found.busy[-1] = found.busy[-1][0], time
            else:
                found.busy.append((time, time))
        found.end = time
    return found
