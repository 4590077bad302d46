"""The editor's script, played by hand: for tests and for the benchmark."""

import http.client
import json
import re
import time
from types import SimpleNamespace
from urllib.parse import urlencode


class Tab:
    """One browser tab with the editor open. `client` is like Flask's test client."""

    def __init__(self, client, query="", name="tab"):
        self.client, self.name, self.edits = client, name, 0
        self.page = client.get(f"/me/editor{query}").text
        self.opened = json.loads(re.search(r'id="opened">(.*?)</script>', self.page, re.S)[1])
        self.id, self.was = self.opened["id"], self.opened["was"]
        self.files = dict(self.opened["files"])

    def type(self, source, file="bot.py"):
        self.files[file] = source.decode() if isinstance(source, bytes) else source
        self.edits += 1
        return self

    def send(self, to, **more):
        draft = {key: self.opened[key] for key in ("owner", "base")}
        draft |= {"id": self.id, "was": self.was, "stamp": f"{self.name}:{self.edits}"}
        headers = {"X-CSRFToken": self.opened["token"], "Accept": "application/json"}
        body = draft | {"files": self.files} | more
        return self.client.post(self.opened["urls"][to], json=body, headers=headers)

    def save(self):
        self.id, self.was = self.send("save").json["id"], f"{self.name}:{self.edits}"
        return self

    def ask(self, house="random", variant="smf"):
        return self.send("try_draft", house=house, variant=variant)

    def wait(self, response, pause=lambda answer: 0.02):
        """The last answer."""
        until = time.monotonic() + 120
        while response.status_code == 202 and time.monotonic() < until:
            time.sleep(pause(response.json))
            response = self.client.get(response.json["next"])
        assert response.status_code == 200, response.text
        return response.json

    def play(self, *against):
        return self.wait(self.ask(*against))


class Browser:
    """Enough of Flask's test client for `Tab`, over a real connection."""

    def __init__(self, server, name):
        self.connection = http.client.HTTPConnection("127.0.0.1", int(server.port), timeout=60)
        self.cookie = ""
        token = re.search(r'name="csrf_token" value="(.*?)"', self.get("/join/").text)[1]
        form = urlencode({"csrf_token": token, "link": server.invite(name)})
        self.open("POST", "/join", form, {"Content-Type": "application/x-www-form-urlencoded"})

    def open(self, method, path, body, headers):
        self.connection.request(method, path, body, {"Cookie": self.cookie, **headers})
        response = self.connection.getresponse()
        self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
        text, is_json = response.read().decode(), "json" in response.getheader("Content-Type", "")
        return SimpleNamespace(
            status_code=response.status, text=text, json=is_json and json.loads(text)
        )

    def get(self, path):
        return self.open("GET", path, None, {})

    def post(self, path, **request):
        headers = {"Content-Type": "application/json", **request["headers"]}
        return self.open("POST", path, json.dumps(request["json"]), headers)
