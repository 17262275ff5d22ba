"""A loopback proxy before a test's own server, which mishandles chosen requests."""

import socket
import threading
from contextlib import suppress

from testbed.ports import free_port

REFUSE, HANG, LOSE_REPLY = "refuse", "hang", "lose the reply"


class Proxy:
    def __init__(self, target_port):
        self.port = free_port()
        self.hits = 0
        self.target_port = target_port  # changing it moves only new connections, as DNS does
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self.behave()
        threading.Thread(target=self._accept, daemon=True).start()

    def misbehave(self, action, matches):
        """Do this to each request whose first bytes match."""
        self.hits = 0
        self._rule = action, matches

    def behave(self):
        self._rule = None, lambda _: False

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self.target_port)) as server,
        ):
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            threading.Thread(
                target=_pass_replies, args=[server, client, doomed], daemon=True
            ).start()
            try:
                self._pass_requests(client, server, doomed)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, client, server, doomed):
        while data := client.recv(2**18):
            action, matches = self._rule
            if matches(data):
                self.hits += 1
                while action == HANG and client.recv(2**18):
                    pass
                if action != LOSE_REPLY:
                    return
                doomed.set()
            server.sendall(data)


def _pass_replies(server, client, doomed):
    with suppress(OSError):
        while (data := server.recv(2**18)) and not doomed.is_set():
            client.sendall(data)
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
