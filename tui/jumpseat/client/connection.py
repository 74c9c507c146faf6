"""A blocking connection to the daemon, for the command line and the library."""

from __future__ import annotations

import itertools
import socket
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

from jumpseat.client import launch, silence
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol import wire
from jumpseat.protocol.events import AnyEvent, QuestionAsked
from jumpseat.protocol.records import Question
from jumpseat.protocol.requests import Answer, Request, Subscribe
from jumpseat.protocol.state import State

R = TypeVar("R")
Answerer = Callable[[Question], str | None]
_MAX_BACKLOG = 10_000


class Connection:
    """One request at a time. Closing it cancels the one in flight."""

    def __init__(self, connection: socket.socket, paths: Paths) -> None:
        """A timeout that `connection` has holds for every answer. Otherwise only the greeting has one."""
        self._socket, self._paths = connection, paths
        self._file = connection.makefile("rb")
        self._ids = itertools.count(1)
        self._pushes: deque[wire.Message] = deque(maxlen=_MAX_BACKLOG)
        self._answerer: Answerer | None = None
        self._link_opener: Answerer | None = None
        self._watcher: Callable[[AnyEvent], None] | None = None
        patience = connection.gettimeout()
        connection.settimeout(patience or silence.GIVE_UP_SECONDS)
        try:
            self.welcome = wire.read_welcome(self._line())
        except BaseException:
            self.close()
            raise
        connection.settimeout(patience)

    @classmethod
    def open(cls, paths: Paths) -> Self:
        """Connects, and starts the daemon when there is none."""
        return cls(launch.dial(paths, paths.control_socket), paths)

    @classmethod
    def existing(cls, paths: Paths, *, quick: bool = False) -> Self | None:
        """Connects to a daemon that is running already. With `quick`, a short silence is an error."""
        try:
            connection = launch.try_dial(paths.control_socket, silence.NOTICE_SECONDS if quick else None)
        except TimeoutError:
            raise silence.SilentDaemonError(paths) from None
        return cls(connection, paths) if connection else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        self._socket.close()

    def request(self, request: Request[R]) -> R:
        id = next(self._ids)
        self._send(request, id)
        while (message := self._receive()).id != id:
            if not (self._answerer or self._link_opener or self._watcher):
                self._pushes.append(message)
            elif message.stream == wire.EVENTS and not isinstance(event := _push(message), State):
                if isinstance(event, QuestionAsked):
                    self._answer(event.question, request)
                if self._watcher is not None:
                    self._watcher(event)
        return wire.answer(request, message)

    def answer_questions(self, answerer: Answerer | None, link_opener: Answerer | None = None) -> None:
        """From now on, questions that come up during a request are put to `answerer`.

        `link_opener` takes the sign-in of the very computer that a request is about.
        """
        self._answerer, self._link_opener = answerer, link_opener
        self.request(Subscribe(answers_questions=answerer is not None, viewer=False))

    def watch(self, watcher: Callable[[AnyEvent], None]) -> None:
        """From now on, `watcher` gets the events that come during a request."""
        self._watcher = watcher
        self.request(Subscribe(answers_questions=self._answerer is not None, viewer=False))

    def _answer(self, question: Question, request: Request[Any]) -> None:
        about = getattr(request, "spec", {}).get("name") or getattr(request, "name", None)
        is_own_sign_in = question.kind == "sign_in" and question.computer == about
        if answerer := (self._link_opener if is_own_sign_in else None) or self._answerer:
            self._send(Answer(question.id, answerer(question)), None)

    def follow(self) -> Iterator[State | AnyEvent]:
        """The state, then each event. The state comes again after falling behind."""
        self.request(Subscribe(answers_questions=False, viewer=False))
        while True:
            try:
                message = self._pushes.popleft() if self._pushes else self._receive()
            except JumpseatError:
                hint = "Any jumpseat command starts it again, in a new session."
                raise JumpseatError("target_unavailable", "The daemon has stopped.", hint=hint) from None
            if message.stream is not None:
                yield _push(message)

    def _send(self, request: Request[Any], id: int | None) -> None:
        wire.check_version(self.welcome)
        try:
            self._socket.sendall(wire.ask_line(request, id))
        except OSError:
            raise wire.cut_off() from None

    def _line(self) -> bytes:
        try:
            line = self._file.readline(wire.MAX_LINE)
        except TimeoutError:
            raise silence.SilentDaemonError(self._paths) from None
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            raise wire.cut_off()
        return line

    def _receive(self) -> wire.Message:
        message: wire.Message = wire.decoder(wire.Message).decode(self._line())
        return message


def _push(message: wire.Message) -> State | AnyEvent:
    shape = State if message.stream == wire.STATE else AnyEvent
    pushed: State | AnyEvent = wire.decoder(shape).decode(message.data)
    return pushed
