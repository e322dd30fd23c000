"""A Ray cluster of two nodes; test_ray.py runs this in a network namespace of its own."""

import fcntl
import json
import os
import signal
import socket
import struct
import sys
from pathlib import Path

import numpy as np
import ray
import whereon
import whereon.ray
from ray.cluster_utils import Cluster

ROWS = 64
SET_INTERFACE_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))

cluster = Cluster()
cluster.add_node(wait=False, num_cpus=2, include_dashboard=False, object_store_memory=100_000_000)
os.environ["WHEREON_OPT_LEVEL"] = "basic"  # the second node differs
cluster.add_node(wait=False, num_cpus=2, object_store_memory=100_000_000)
del os.environ["WHEREON_OPT_LEVEL"]
cluster.wait_for_nodes(timeout=1800)
ray.init(address=cluster.address)


def embed(**options):
    rows = ray.data.from_numpy(
        np.array_split(np.arange(ROWS, dtype=np.float32), 16)
    ).rename_columns({"data": "x"})
    two_workers = {"compute": ray.data.ActorPoolStrategy(size=2), "num_cpus": 1.5, "batch_size": 4}
    return whereon.ray.map_batches(rows.materialize(), sys.argv[1], **two_workers, **options)


class Mortal(whereon.ray._Worker):
    """Is killed in the middle of one batch, once."""

    def __call__(self, batch):
        result = super().__call__(batch)
        if 40 in batch["x"] and not Path(os.environ["HOME"], "killed").exists():
            Path(os.environ["HOME"], "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result


ray.data.DataContext.get_current().wait_for_min_actors_s = 1800
whereon.ray._Worker = Mortal
dataset, tracker = embed()
outcome = {
    "rows": sorted(float(row["y"]) for row in dataset.take_all()),
    "summary": tracker.summary(),
    "threads": sorted({report.settings["intra_threads"] for _, report in tracker.reports()}),
}
try:
    embed(on_mismatch="error")[0].take_all()
except Exception as error:
    outcome["error"] = str(error)
whereon.verify(sys.argv[1], dims={"n": [8, 9]}, save="saved", opt_level="none")
dataset, tracker = embed(on_mismatch="error", settings={"expect_outputs": "saved"})
os.remove("saved")  # the workers need not see the driver's files
dataset.take_all()
outcome["checked"] = {r.fingerprint: r.expected_outputs.cases_run for _, r in tracker.reports()}
Path("outcome.json").write_text(json.dumps(outcome))

Path("model.onnx").write_bytes(Path(sys.argv[1]).read_bytes())
exec(sys.argv[2], {})  # the manual's example
ray.shutdown()
cluster.shutdown()
