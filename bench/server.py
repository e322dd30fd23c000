"""MiniLM behind FastAPI, for gunicorn to load once and fork. BENCH_ENGINE says how."""

import os

import onnxruntime
import whereon
from fastapi import FastAPI
from workloads import MODELS, inputs_of

ENGINES = {
    "onnxruntime": onnxruntime.InferenceSession,
    "drop-in": whereon.InferenceSession,
    "Session": whereon.Session,
}
session = ENGINES[os.environ["BENCH_ENGINE"]](MODELS["minilm"])
feeds = inputs_of("minilm")
app = FastAPI()


@app.get("/ready")  # type: ignore[untyped-decorator]
def ready() -> int:
    return os.getpid()


@app.get("/embed")  # type: ignore[untyped-decorator]
def embed() -> int:
    session.run(feeds) if isinstance(session, whereon.Session) else session.run(None, feeds)
    return os.getpid()
