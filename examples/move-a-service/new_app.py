"""The rewrite, on FastAPI. To see a mistake found, name it in the variable FAULT.

The mistakes are delete, limit, quantity, timestamp, location and media-type.
"""

import os
import uuid
from datetime import UTC, datetime

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

FAULT = os.environ.get("FAULT")

app = FastAPI()
items = {}


class Draft(BaseModel):
    name: str
    quantity: int = 1


def missing():
    return JSONResponse({"error": "no such item"}, 404)


@app.post("/items", status_code=201)
async def create_item(draft: Draft, response: Response):
    now = datetime.now(UTC)
    item = {
        "id": str(uuid.uuid4()),
        "name": draft.name,
        "quantity": (draft.quantity or 1) if FAULT == "quantity" else draft.quantity,
        "created": now.timestamp() if FAULT == "timestamp" else now.isoformat(),
    }
    items[item["id"]] = item
    if FAULT != "location":
        response.headers["Location"] = f"/items/{item['id']}"
    return item


@app.get("/items")
async def list_items(limit: int = 20):
    if FAULT == "limit":
        limit = limit or 20
    return {"items": list(items.values())[:limit], "total": len(items)}


@app.get("/items/{item_id}")
async def read_item(item_id: str):
    if item_id not in items:
        return missing()
    return JSONResponse(items[item_id], media_type="text/plain" if FAULT == "media-type" else None)


@app.put("/items/{item_id}")
async def update_item(item_id: str, draft: Draft):
    if item_id not in items:
        return missing()
    items[item_id].update(draft.model_dump())
    return items[item_id]


@app.delete("/items/{item_id}", status_code=204)
async def delete_item(item_id: str):
    if item_id not in items:
        return missing()
    if FAULT != "delete":
        del items[item_id]
    return Response(status_code=204)
