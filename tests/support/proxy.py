"""A loopback TCP proxy that lets one test take a server away without disturbing the others."""

import socket
import threading
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit


class Proxy:
    """Holds its port from the start, and refuses connections until the first `connect()`."""

    def __init__(self, target):
        host, _, port = target.rpartition(":")
        self._target = (host, int(port))
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()
        self._sockets = []
        self._passing = False
        self._closed = threading.Event()
        self._acceptor = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        if self._acceptor:
            self._acceptor.join()
        self.cut()
        self._listener.close()

    def connect(self):
        self._passing = True
        if self._acceptor is None:
            self._listener.listen()
            self._acceptor = threading.Thread(target=self._accept, daemon=True)
            self._acceptor.start()

    def cut(self):
        with self._lock:
            self._passing = False
            _hang_up(*self._sockets)
            for each in self._sockets:
                each.close()
            self._sockets.clear()

    def _accept(self):
        while not self._closed.is_set():
            try:
                client, _ = self._listener.accept()
            except TimeoutError:
                continue
            with self._lock:
                if self._passing:
                    self._join(client, socket.create_connection(self._target))
                else:
                    client.close()

    def _join(self, client, server):
        self._sockets += [client, server]
        for source, sink in ((client, server), (server, client)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(source, sink), daemon=True).start()


class MongoProxy(Proxy):
    def __init__(self, mongo_url):
        parts = urlsplit(mongo_url)
        credentials, at, hosts = parts.netloc.rpartition("@")
        super().__init__(hosts.split(",")[0])
        options = {name: value for name, value in parse_qsl(parts.query) if name != "replicaSet"}
        # Replica set discovery would lead the driver around the proxy.
        query = urlencode(options | {"directConnection": "true"})
        self.url = f"mongodb://{credentials}{at}{self.address}{parts.path or '/'}?{query}"


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    _hang_up(source, sink)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
