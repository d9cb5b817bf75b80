"""A small shop on loopback, with a choice of ids and of mistakes."""

import json
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from itertools import count

from tests.adapters.server import serving


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        shop, sent = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        shop.seen.append((self.command, self.path, dict(self.headers), sent))
        status, body, headers = self.route(shop, json.loads(sent) if sent.startswith(b"{") else {})
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def route(self, shop, sent):
        match self.command, self.path.partition("?")[0].split("/")[1:]:
            case "POST", ["login"]:
                shop.session = uuid.uuid4().hex
                return 200, {"token": shop.session[::-1]}, {"set-cookie": f"sid={shop.session}; HttpOnly"}
            case "GET", ["me"]:
                known = f"sid={shop.session}" == self.headers["cookie"]
                known &= f"Bearer {shop.session[::-1]}" == self.headers["authorization"]
                return (200, {"name": "Ada"}, {}) if known else (401, {}, {})
            case "POST", ["items"]:
                item = {"id": next(shop.ids), "quantity": 1, **sent}
                shop.items[str(item["id"])] = item
                return 201, shop.shown(item), {"location": f"{shop.url}/{shop.folder}/{item['id']}"}
            case "GET", ["items"]:
                return 200, [shop.listed(item) for item in shop.items.values()], {}
            case "DELETE", ["items"]:
                if shop.can_empty:
                    shop.items.clear()
                return 200, {}, {}
            case "GET", [_, key] if key in shop.items:
                return 200, shop.shown(shop.items[key]), {}
            case "DELETE", ["items", key] if key in shop.items:
                return 200, shop.items[key] if shop.keeps_deleted else shop.items.pop(key), {}
        return 404, {"error": f"there is no {self.path.rpartition('/')[2]} here"}, {}

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def shop(first_id=None, **quirks):
    """Ids count from `first_id`, or else are random."""
    with serving(Shop) as server:
        ids = iter(lambda: str(uuid.uuid4()), None) if first_id is None else count(first_id)
        usual = {"items": {}, "ids": ids, "session": "", "folder": "items", "keeps_deleted": False}
        vars(server).update(usual, **{"can_empty": True, "shown": dict, "listed": dict, **quirks})
        yield server


def entry(method, url, sent=None, status=200, answer=None, headers=(), answer_headers=()):
    """One entry of an HTTP archive."""
    request = {"method": method, "url": url, "headers": [{"name": n, "value": v} for n, v in dict(headers).items()]}
    if isinstance(sent, dict):
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
    elif sent:
        request["postData"] = dict(zip(("mimeType", "text"), sent, strict=True))
    content = {"mimeType": "application/json", "text": json.dumps(answer or {})}
    pairs = [{"name": name, "value": value} for name, value in dict(answer_headers).items()]
    return {"request": request, "response": {"status": status, "headers": pairs, "content": content}}


def archive(path, *entries):
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path
