"""A real server in a thread of this process, and a client of its API."""

import time
from threading import Thread

import httpx

from cbir.app.server.address import listen
from cbir.app.server.library import Library
from cbir.app.server.serve import http_server

PATIENCE = 120  # seconds


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return outcome


class Client:
    def __init__(self, address):
        self.address = address
        self.origin, self.token = address.split("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(
            base_url=self.origin, headers=headers, timeout=PATIENCE, trust_env=False, verify=False
        )

    def __call__(self, method, path, body=None, status=None, **options):
        response = self.http.request(method, f"/api{path}", json=body, **options)
        assert response.status_code in ([status] if status else [200, 201]), response.text
        assert response.json()["version"] == 1
        return response.json()

    def get(self, path, status=None, **query):
        return self("GET", path, status=status, params=query)

    def start(self, **settings):
        return self("POST", "/searches", settings)

    def change(self, search, action="", status=None, **body):
        path = f"/searches/{search['id']}/{action}".rstrip("/")
        body["revision"] = search["revision"]
        return self("POST" if action else "PATCH", path, body, status)

    def drop(self, search, content, status=None):
        path, query = f"/searches/{search['id']}/pictures", {"revision": search["revision"]}
        return self("POST", path, status=status, content=content, params=query)

    def export(self, search, kind):
        return self.http.get(f"/api/searches/{search['id']}/export/{kind}").raise_for_status()

    def settled(self):
        eventually(lambda: not self.get("/status")["indexing"]["running"])
        return self.get("/status")


class Served(Client):
    def __init__(self, root, folder, indexing=True):
        self.root, self.folder, listener = root, folder, listen(0)
        self.library, port = Library(root, folder), listener.getsockname()[1]
        if not indexing:
            self.library._index = lambda: None
        self.server = http_server(self.library, "secret")
        self.thread = Thread(target=self.server.run, args=([listener],), daemon=True)
        self.thread.start()
        self.library.start()
        super().__init__(f"http://127.0.0.1:{port}/?token=secret")
        self.settled()

    @property
    def index(self):
        return self.library.snapshot.index

    def id_of(self, path):
        return int(self.index.collection.ids[self.index.collection.row_of_path(path)])

    def finding(self, names, **settings):
        marks = {self.id_of(path): "relevant" for path in names}
        return self.change(self.start(**settings), "marks", marks=marks)

    def stop(self):
        self.http.close()
        self.server.should_exit = True
        self.thread.join()
        self.library.close()

    close = stop


def paths(photos):
    return [photo["path"] for photo in photos]
