"""Headless Chromium with no network, driven through its DevTools pipe."""

import base64
import json
import os
import selectors
import shutil
import subprocess
import time

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
FLAGS = [
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--window-size=1000,1400"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),  # WebGL with no graphics card
    "--disable-dev-shm-usage",
]
PATIENCE = 90


class Browser:
    """One tab. `errors` and `requests` are those of the page that was opened last."""

    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, PROGRAM, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread, self.count, self.tab = bytearray(), 0, {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.call(f"{domain}.enable")
        speeds = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        self.call("Network.emulateNetworkConditions", offline=True, **speeds)

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def call(self, method, **parameters):
        self.count += 1
        message = {"id": self.count, "method": method, "params": parameters, **self.tab}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self._next()).get("id") != self.count:
            self._note(answer.get("method"), answer.get("params"))
        assert "error" not in answer, answer
        return answer["result"]

    def _next(self):
        while b"\0" not in self.unread:
            with selectors.DefaultSelector() as selector:  # `select` stops at descriptor 1023
                selector.register(self.process.stdout, selectors.EVENT_READ)
                assert selector.select(PATIENCE), "Chromium hangs"
            data = os.read(self.process.stdout.fileno(), 2**20)
            assert data, "Chromium has stopped"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def _note(self, event, facts):
        if event == "Network.requestWillBeSent":
            if not facts["request"]["url"].startswith(("data:", "blob:")):
                self.requests.append(facts["request"]["url"])
        elif (
            event == "Runtime.exceptionThrown"
            or (event == "Runtime.consoleAPICalled" and facts["type"] == "error")
            or (event == "Log.entryAdded" and facts["entry"]["level"] == "error")
        ):
            self.errors.append(str(facts)[:600])

    def ask(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url="about:blank")
        self.errors, self.requests = [], []
        self.call("Page.navigate", url=path.as_uri())
        deadline = time.monotonic() + PATIENCE
        while not self.ask("document.body?.dataset.drawn"):
            assert not self.errors and time.monotonic() < deadline, self.errors
            time.sleep(0.1)

    def use_phone(self, on=True):
        """A touch screen of 390 × 844, for the pages that are opened next."""
        if on:
            screen = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
            self.call("Emulation.setDeviceMetricsOverride", **screen)
        else:
            self.call("Emulation.clearDeviceMetricsOverride")
        self.call("Emulation.setTouchEmulationEnabled", enabled=on)

    def place(self, selector, across=0.5, down=0.5):
        """Scroll to an element, and return the point at those shares of its width and height."""
        element = f"document.querySelector('{selector}')"
        self.ask(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.ask(f"{element}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def point(self, *place):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.place(*place))

    def click(self, *place):
        click = self.place(*place) | {"button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **click)

    def screenshot(self, selector="html"):
        """A PNG of one element."""
        element = f"document.querySelector('{selector}')"
        box = self.ask(f"scrollTo(0, 0), {element}.getBoundingClientRect().toJSON()")
        clip = {key: box[key] for key in ("x", "y", "width", "height")} | {"scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def pdf(self):
        """The page printed on A4."""
        return base64.b64decode(
            self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
        )
