"""gunicorn reads this file from its working folder, before it loads the application."""

import os
import shutil
import tempfile

worker_class = "uvicorn_worker.UvicornWorker"

# Any worker may be asked for the metrics, so they all share a folder. It must start empty.
if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="metrics-")

    def on_exit(_: object) -> None:
        shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"])
