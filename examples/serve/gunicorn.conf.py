"""gunicorn reads this file from its working folder, before it loads the application."""

import os
import shutil
import tempfile

worker_class = "uvicorn_worker.UvicornWorker"

# Any worker may be asked for the metrics, so they all share a folder. It must start empty.
if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
    folder = tempfile.mkdtemp(prefix="metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = os.environ["TEMPORARY_METRICS_DIR"] = folder


# A reload runs this file again, so only the environment remembers whose folder that is.
def on_exit(_: object) -> None:
    if "TEMPORARY_METRICS_DIR" in os.environ:
        shutil.rmtree(os.environ["TEMPORARY_METRICS_DIR"])
