"""Puts a server's questions to the person: a form, a page to visit, or its own sign-in."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator

import mcp_types as types
import msgspec

from jumpseat import validating
from jumpseat.attached.tracer import Tracer
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import DECLINED, Json, Question

MAX_OPEN = 8  # questions of one server
MAX_FORM_BYTES = 32 * 1024
_LINK = re.compile(r"https?://[!-~]{1,4000}")
_CHECK_SECONDS = 0.2


class Asking:
    """A question waits as long as a held call does, whether or not anyone is watching yet."""

    def __init__(self, computer: Computer, tracer: Tracer) -> None:
        self._computer, self._tracer = computer, tracer
        self._open = 0
        self._timeouts: dict[asyncio.Timeout, float] = {}

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """For a wait on the server, in which the time that a person takes does not count."""
        async with asyncio.timeout(None if self._open else seconds) as timeout:
            self._timeouts[timeout] = seconds
            try:
                yield
            finally:
                del self._timeouts[timeout]

    async def elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        form: Json | None = getattr(params, "requested_schema", None)
        link = getattr(params, "url", "")
        if self._open >= MAX_OPEN or len(msgspec.json.encode(form)) > MAX_FORM_BYTES:
            return self._refusal(
                f"Jumpseat takes {MAX_OPEN} questions at once, of {MAX_FORM_BYTES:,} bytes each."
            )
        if form is None and not _LINK.fullmatch(link):
            return self._refusal("Jumpseat opens only http and https addresses.")
        text = self._tracer.hide(params.message)
        question = Question("", self._computer.name, "link" if form is None else "form", text, form, link)
        answer = await self._while_its_calls_last(question)
        if answer is None or answer == DECLINED:
            return types.ElicitResult(action="cancel" if answer is None else "decline")
        if form is None:
            return types.ElicitResult(action="accept")
        with contextlib.suppress(ValueError, RecursionError):
            content = msgspec.json.decode(answer, type=dict)
            if not await asyncio.to_thread(validating.faults, content, form):
                return types.ElicitResult(action="accept", content=content)
        return self._refusal("The person's answer does not fit the form.")

    async def sign_in(self, link: str) -> None:
        """The SDK cancels this once the browser has come back."""
        question = Question("", self._computer.name, "sign_in", "The server wants you to sign in.", link=link)
        self._computer.update(
            cause=f"It waits for a person to sign in: `jumpseat computer refresh {self._computer.name}`."
        )
        try:
            with self._counted():
                if await self._ask(question) in (None, DECLINED):
                    raise JumpseatError("permission_denied", "no one signed in")
                await asyncio.Future()
        finally:
            self._computer.update(cause=None)

    async def _while_its_calls_last(self, question: Question) -> str | None:
        output = self._tracer.output
        calls = list(output.calls)
        for call in calls:
            call.output(f"The server waits for a person's answer: {question.text}\n")
        with self._counted():
            asking = asyncio.ensure_future(self._ask(question))
            try:
                while not (await asyncio.wait([asking], timeout=_CHECK_SECONDS))[0]:
                    if calls and not any(call in output.calls for call in calls):
                        return None
                return asking.result()
            finally:
                asking.cancel()

    async def _ask(self, question: Question) -> str | None:
        try:
            return await self._computer.questions.put(
                question, self._computer.settings.approval_timeout_seconds
            )
        except TimeoutError:
            self._tracer.output.add("jumpseat", "No one answered the server's question.", "warning")
            return None

    def _refusal(self, text: str) -> types.ErrorData:
        self._tracer.output.add("jumpseat", f"The server's question was refused. {text}", "warning")
        return types.ErrorData(code=types.INVALID_PARAMS, message=text)

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, by: int) -> None:
        self._open += by
        now = asyncio.get_running_loop().time()
        for timeout, seconds in self._timeouts.items():
            if not timeout.expired():
                timeout.reschedule(None if self._open else now + seconds)
