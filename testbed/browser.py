"""Headless Chromium, driven as a user would, through its DevTools protocol on a pair of pipes."""

import base64
import contextlib
import itertools
import json
import os
import select
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testbed import LOOPBACK, Json, waiting
from testbed.processes import Process, scratch_folder
from testbed.programs import TierUnavailableError

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
)
KEY_CODES = {
    "Tab": 9,
    "Enter": 13,
    "Escape": 27,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}
WIDE = (1440, 900)
READ_BYTES = 1 << 20


class Browser:
    """It reads commands from descriptor 3 and answers on 4, each message ending in a zero byte."""

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        if program is None:
            raise TierUnavailableError(f"the browser tier needs one of {', '.join(PROGRAMS)}")
        pipes = {"COMMANDS": str(folder / "commands"), "ANSWERS": str(folder / "answers")}
        self._commands, self._answers = (_open_pipe(path, cleanup) for path in pipes.values())
        flags = [*FLAGS, f"--user-data-dir={folder / 'profile'}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # It does not start as root otherwise.
        command = ["sh", "-c", 'exec "$0" "$@" 3<"$COMMANDS" 4>"$ANSWERS"', program, *flags]
        self._process = cleanup.enter_context(Process(command, folder / "chromium.log", pipes))
        self._serials = itertools.count(1)
        self._unread = b""
        self.events: list[Json] = []

    def call(self, method: str, session: str | None = None, **params: object) -> Json:
        serial = next(self._serials)
        request: Json = {"id": serial, "method": method, "params": params}
        request |= {"sessionId": session} if session else {}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != serial:
            self.events.append(message)
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        result: Json = message["result"]
        return result

    def _receive(self) -> Any:
        def has_news() -> bool:
            return bool(select.select([self._answers], [], [], waiting.POLL_SECONDS)[0])

        while b"\0" not in self._unread:
            self._process.wait_until(has_news, "Chromium to answer")
            self._unread += os.read(self._answers, READ_BYTES)
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    @contextlib.contextmanager
    def tab(self) -> Iterator["Tab"]:
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        try:
            yield Tab(self, session)
        finally:
            self.call("Target.closeTarget", targetId=target)


def _open_pipe(path: str, cleanup: contextlib.ExitStack) -> int:
    """For both reading and writing, which does not wait for the other end."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    cleanup.callback(os.close, descriptor)
    return descriptor


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with contextlib.ExitStack() as cleanup:
        browser = Browser(cleanup.enter_context(scratch_folder()), cleanup)
        yield browser
        browser.call("Browser.close")


class Tab:
    def __init__(self, browser: Browser, session: str) -> None:
        self._browser = browser
        self._session = session
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(*WIDE)

    def call(self, method: str, **params: object) -> Json:
        return self._browser.call(method, self._session, **params)

    # Acting

    def open(self, url: str, ready: str) -> None:
        """Returns once something matches the selector `ready`."""
        self.call("Page.navigate", url=url)
        waiting.wait_until(lambda: self.count(ready), lambda: f"{ready}: {self.complaints()}")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, colour_scheme: str) -> None:
        feature = {"name": "prefers-color-scheme", "value": colour_scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def press(self, *keys: str) -> None:
        """Each is a character, or one of KEY_CODES."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, "" if key in KEY_CODES else key)
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def hover(self, selector: str) -> Json:
        point: Json = self.evaluate(
            """(selector) => {
                const element = document.querySelector(selector);
                element.scrollIntoView({block: "nearest"});
                const {x, y, width, height} = element.getClientRects()[0];
                return {x: x + width / 2, y: y + height / 2};
            }""",
            selector,
        )
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, selector: str) -> None:
        point = self.hover(selector)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    # Looking

    def evaluate(self, function: str, *arguments: object) -> Any:
        call = f"({function})(...{json.dumps(arguments)})"
        reply = self.call(
            "Runtime.evaluate", expression=call, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description"))
        return reply["result"].get("value")

    def count(self, selector: str) -> int:
        return int(self.evaluate("(each) => document.querySelectorAll(each).length", selector))

    def texts(self, selector: str) -> list[str]:
        """What can be read in each visible match, with one space for any white space."""
        texts = self.evaluate(
            """(selector) => [...document.querySelectorAll(selector)]
                .filter((each) => each.checkVisibility()).map((each) => each.innerText)""",
            selector,
        )
        return [" ".join(text.split()) for text in texts]

    def text(self, selector: str) -> str:
        return " ".join(self.texts(selector))

    def style(self, selector: str, name: str) -> str:
        look_up = "(each, name) => getComputedStyle(document.querySelector(each))[name]"
        return str(self.evaluate(look_up, selector, name))

    def wait_for_text(self, selector: str, fragment: str) -> None:
        waiting.wait_until(
            lambda: fragment in self.text(selector),
            lambda: f"{fragment!r} in {selector}, which has {self.text(selector)!r}",
        )

    def wait_for_focus(self, selector: str) -> None:
        waiting.wait_until(
            lambda: self.count(f"{selector}:focus"),
            lambda: f"the focus on {selector}, which is on {self.text(':focus')!r}",
        )

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def _events(self, method: str) -> list[Json]:
        self.evaluate("() => 0")  # Earlier events come before its answer.
        own = (each for each in self._browser.events if each.get("sessionId") == self._session)
        return [each["params"] for each in own if each.get("method") == method]

    def complaints(self) -> list[str]:
        """Uncaught exceptions, and what the page's security policy has refused."""
        thrown = [str(each["exceptionDetails"]) for each in self._events("Runtime.exceptionThrown")]
        logged = [each["entry"] for each in self._events("Log.entryAdded")]
        return thrown + [each["text"] for each in logged if each["source"] != "network"]

    def requests(self) -> list[str]:
        urls = (each["request"]["url"] for each in self._events("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]
