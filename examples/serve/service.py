"""A model behind FastAPI, with a health page, metrics and a clean shutdown.

MODEL=model.onnx WEB_CONCURRENCY=2 gunicorn service:app
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import whereon
import whereon.prometheus
from fastapi import FastAPI, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

# Under --preload this runs once, and the workers share the weights.
session = whereon.Session(os.environ["MODEL"])
registry = CollectorRegistry()
whereon.prometheus.register(registry)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    print(f"worker {os.getpid()}: {session.report.summary()}", flush=True)
    yield
    await asyncio.to_thread(session.close)


app = FastAPI(lifespan=lifespan)


@app.post("/run")
async def run(inputs: dict[str, Any]) -> dict[str, Any]:
    try:
        outputs = await session.arun(inputs, time_limit=10)
    except whereon.InputError as error:
        raise HTTPException(422, str(error)) from error
    except whereon.CancelledError as error:
        raise HTTPException(504, str(error)) from error
    return {name: array.tolist() for name, array in outputs.items()}


@app.get("/health")
def health() -> dict[str, Any]:
    sessions = [
        {
            "runs_on": each.report.active,
            "fingerprint": each.report.fingerprint,
            "threads": each.report.settings.intra_threads,
            "runs": each.stats().runs,
        }
        for each in whereon.sessions()
    ]
    return {"pid": os.getpid(), "sessions": sessions}


@app.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
