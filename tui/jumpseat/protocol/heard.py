"""What the relay reads in its client's transcript, as it tells the daemon."""

from __future__ import annotations

from jumpseat.protocol.records import Message, Record, Tokens


class Reason(Record, frozen=True):
    why: str
    led_by: str  # the id of the message that it is from


class Heard(Record, frozen=True):
    message: Message | None = None
    tokens: Tokens | None = None
    call: str = ""  # the client's id for the use of a tool, or for a script that uses some
    reason: Reason | None = None  # for that call
    searched: str = ""  # the folder in which a call's transcript was not found
