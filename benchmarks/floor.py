"""The floor: a FastAPI route that only decodes the JSON that it is sent."""

import json
import sys

import uvicorn
from fastapi import FastAPI, Request, Response

app = FastAPI()


@app.get("/healthz")
async def health() -> Response:
    return Response(b"{}")


@app.post("/api/v1/studies/{study}/events")
async def events(request: Request) -> Response:
    json.loads(await request.body())
    return Response(b"{}")


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[-1]), access_log=False, log_level="warning")
