"""The person's own Chromium, without a window, whose keys, mouse and fingers are worked through DevTools."""

import asyncio
import base64
import contextlib
import itertools
import json
import shutil
import tempfile
import time

from support.parts import need
from support.waiting import eventually

ALT, CTRL, META, SHIFT = 1, 2, 4, 8
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP plain.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]


@contextlib.asynccontextmanager
async def own_browser():
    need("chromium")
    profile = tempfile.mkdtemp(prefix="js-browser-")
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "limit": 1 << 24}
    process = await asyncio.create_subprocess_exec(*command, *_FLAGS, f"--user-data-dir={profile}", **pipes)
    browser = OwnBrowser(process)
    reading = asyncio.create_task(browser.read())
    try:
        yield browser
    finally:
        process.stdin.close()  # Chromium ends with its pipe.
        await reading
        await process.wait()
        shutil.rmtree(profile, ignore_errors=True)


class OwnBrowser:
    def __init__(self, process):
        self.events = []
        self._process = process
        self._numbers = itertools.count(1)
        self._answers = {}

    async def read(self):
        with contextlib.suppress(asyncio.IncompleteReadError):
            while message := json.loads((await self._process.stdout.readuntil(b"\0"))[:-1]):
                if "id" not in message:
                    self.events.append(message)
                elif not (answer := self._answers.pop(message["id"])).done():
                    answer.set_result(message)

    async def ask(self, method, session=None, **params):
        id = next(self._numbers)
        answer = self._answers[id] = asyncio.get_running_loop().create_future()
        message = {"id": id, "method": method, "params": params} | ({"sessionId": session} if session else {})
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        assert "result" in await answer, answer.result()
        return answer.result()["result"]

    @contextlib.asynccontextmanager
    async def tab(self, url, *, phone=False, platform=None):
        """It fails if a script throws, or the page breaks its content security policy."""
        target = (await self.ask("Target.createTarget", url="about:blank"))["targetId"]
        session = (await self.ask("Target.attachToTarget", targetId=target, flatten=True))["sessionId"]
        tab = Tab(self, target, session)
        width, height = (390, 700) if phone else (1280, 800)
        for domain in ("Page", "Runtime", "Log"):
            await tab.ask(f"{domain}.enable")
        await tab.ask("Emulation.setFocusEmulationEnabled", enabled=True)
        await tab.ask(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=phone,
        )
        if phone:
            await tab.ask("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=5)
        if platform:
            await tab.ask("Emulation.setUserAgentOverride", userAgent="Mozilla/5.0", platform=platform)
        try:
            await tab.ask("Page.navigate", url=url)
            yield tab
            assert tab.heard("Runtime.exceptionThrown") == []
            assert [
                each for each in tab.heard("Log.entryAdded") if each["entry"]["source"] == "security"
            ] == []
        finally:
            with contextlib.suppress(AssertionError):  # The test may have closed it.
                await self.ask("Target.closeTarget", targetId=target)


class Tab:
    def __init__(self, browser, target, session):
        self.browser, self.target, self._session = browser, target, session

    async def ask(self, method, **params):
        return await self.browser.ask(method, self._session, **params)

    def heard(self, method):
        own = [event for event in self.browser.events if event.get("sessionId") == self._session]
        return [event["params"] for event in own if event["method"] == method]

    async def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = await self.ask("Runtime.evaluate", expression=expression, **options)
        return answer["result"].get("value")

    async def expect(self, expression, holds):
        """Waits until the value satisfies `holds`, or equals it."""
        last = [None]

        async def is_so():
            with contextlib.suppress(AssertionError):  # The page may be loading.
                last[0] = await self.evaluate(expression)
            return (holds(last[0]) if callable(holds) else last[0] == holds) or await asyncio.sleep(0.02)

        await eventually(is_so, lambda: f"{expression} is {last[0]!r}")

    async def says(self, *phrases):
        await self.expect(
            "document.body.innerText", lambda text: all(each in (text or "") for each in phrases)
        )

    async def buttons(self):
        shown = "[...document.querySelectorAll('button')].filter(button => button.checkVisibility())"
        return await self.evaluate(f"{shown}.map(button => button.innerText)")

    async def box(self, id):
        return await self.evaluate(f"document.getElementById('{id}').getBoundingClientRect().toJSON()")

    async def middle_of(self, id):
        await self.expect(f"document.getElementById('{id}')?.checkVisibility()", True)
        box = await self.box(id)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def place_of(self, x, y):
        """Where a pixel of the desktop is in the window."""
        await self.middle_of("screen")
        box = await self.box("screen")
        scale = box["width"] / await self.evaluate("document.getElementById('screen').width")
        return box["x"] + (x + 0.5) * scale, box["y"] + (y + 0.5) * scale

    async def click(self, where, count=1):
        """On an element, by its id, or at a place in the window."""
        x, y = await self.middle_of(where) if isinstance(where, str) else where
        for number, type in itertools.product(range(1, count + 1), ("mousePressed", "mouseReleased")):
            await self.ask("Input.dispatchMouseEvent", type=type, x=x, y=y, button="left", clickCount=number)

    async def key(self, key, code, held=0, **more):
        """`key` is what the layout makes of the key at the place `code`."""
        number = ord(code[-1]) if code.startswith("Key") else 0
        event = {"key": key, "code": code, "modifiers": held, "windowsVirtualKeyCode": number}
        await self.ask("Input.dispatchKeyEvent", type="keyDown", **event, **more)
        await self.ask("Input.dispatchKeyEvent", type="keyUp", **event)

    async def ctrl(self, letter, held=0):
        await self.key(letter, f"Key{letter.upper()}", CTRL | held)

    async def type(self, text):
        for character in text:
            await self.key(character, "", text=character)

    async def touch(self, *steps, rest=0):
        """Each step has a place for each finger. They stay for `rest` seconds at the first."""
        began = time.time()
        for number, places in enumerate([*steps, []]):
            type = "touchStart" if number == 0 else "touchMove" if places else "touchEnd"
            points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(places)]
            when = began + number / 1000 + (rest if number else 0)
            await self.ask("Input.dispatchTouchEvent", type=type, touchPoints=points, timestamp=when)

    async def tap(self, id):
        await self.touch([await self.middle_of(id)])

    async def allow_reading_clipboard(self, is_allowed=True):
        setting = "granted" if is_allowed else "denied"
        await self.browser.ask(
            "Browser.setPermission", permission={"name": "clipboard-read"}, setting=setting
        )

    async def set_clipboard(self, text):
        expression = f"navigator.clipboard.writeText({json.dumps(text)})"
        answer = await self.ask(
            "Runtime.evaluate", expression=expression, awaitPromise=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer

    async def clipboard(self):
        await self.allow_reading_clipboard()
        return await self.evaluate("navigator.clipboard.readText()")

    async def screenshot(self):
        return base64.b64decode((await self.ask("Page.captureScreenshot"))["data"])
