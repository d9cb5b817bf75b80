"""An HTTP server on loopback that describes each request, or answers as its path says."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, self.path))
        status, headers = 200, {"set-cookie": "visited=1", "x-mood": "fine"}
        match self.path.split("/", 2)[1:]:
            case ["status", code]:
                status, body = int(code), b"same"
            case ["to", place]:
                status, headers["location"] = 302, unquote(place)
            case ["header", name]:
                body = self.headers.get(name, "").encode()
            case ["meet"]:
                self.server.meeting.wait(30)
            case ["drop"]:
                self.close_connection = True
                return
            case ["echo"]:
                pass
            case _:
                body = json.dumps([self.command, self.path, self.headers["content-type"], body.decode()]).encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(handler=Handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.seen, server.meeting = [], threading.Barrier(2)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
