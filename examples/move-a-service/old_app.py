"""The service as it runs today, on Flask."""

import uuid
from datetime import UTC, datetime

from flask import Flask, request

app = Flask(__name__)
items = {}
MISSING = {"error": "no such item"}, 404


@app.post("/items")
def create_item():
    draft = request.get_json()
    item = {
        "id": str(uuid.uuid4()),
        "name": draft["name"],
        "quantity": draft.get("quantity", 1),
        "created": datetime.now(UTC).isoformat(),
    }
    items[item["id"]] = item
    return item, 201, {"Location": f"/items/{item['id']}"}


@app.get("/items")
def list_items():
    limit = request.args.get("limit", 20, type=int)
    return {"items": list(items.values())[:limit], "total": len(items)}


@app.get("/items/<item_id>")
def read_item(item_id):
    return items.get(item_id, MISSING)


@app.put("/items/<item_id>")
def update_item(item_id):
    if item_id not in items:
        return MISSING
    draft = request.get_json()
    items[item_id].update(name=draft["name"], quantity=draft.get("quantity", 1))
    return items[item_id]


@app.delete("/items/<item_id>")
def delete_item(item_id):
    return ("", 204) if items.pop(item_id, None) else MISSING
