import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, MODELS, ROOT
from test_manual import blocks

pytestmark = pytest.mark.suite("default")


@pytest.mark.slow
def test_two_nodes_and_a_killed_worker(tmp_path):
    alone = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*alone, "true"]).returncode != 0:
        pytest.skip("Ray is kept on loopback by a network namespace, which cannot be made here")
    # Without this file Ray asks the clouds' metadata services, even with usage statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    env = {
        "HOME": str(tmp_path),
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(BUILD / "ray/site-packages"),
        "ORT_DISABLE_TELEMETRY": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this means loopback only
        # Ray takes a slow machine for a dead one.
        "RAY_raylet_start_wait_time_s": "1800",
        "RAY_gcs_server_request_timeout_seconds": "1800",
        "RAY_gcs_rpc_server_reconnect_timeout_s": "1800",
        "RAY_worker_register_timeout_seconds": "1800",
        "RAY_agent_register_timeout_ms": "1800000",
        "RAY_health_check_timeout_ms": "1800000",
        "RAY_memory_monitor_refresh_ms": "0",
    }
    script = Path(__file__).with_name("ray_cluster.py")
    (example,) = (
        code for code in blocks(ROOT / "docs/serving.md", "python") if "import ray" in code
    )
    command = [*alone, sys.executable, script, MODELS / "relu.onnx", example]
    result = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=3600
    )
    assert result.returncode == 0, result.stderr[-5000:]

    outcome = json.loads((tmp_path / "outcome.json").read_text())
    assert (tmp_path / "killed").exists()
    assert (outcome["rows"], outcome["threads"]) == (list(range(64)), [1])
    assert (
        len({node for entry in outcome["summary"] for node in entry["nodes"]})
        == len(outcome["summary"])
        == 2
    )
    assert "fingerprints differ" in result.stderr
    assert "fingerprints differ" in outcome["error"]
    assert list(outcome["checked"].values()) == [2, 2]


def test_columns_of_lists_and_the_batch_size_of_a_gpu(python):
    source = """
        import pyarrow, pytest, whereon, whereon.ray
        from ray.data.block import BlockAccessor

        def dense(*rows):
            column = BlockAccessor.for_block(pyarrow.table({"x": rows})).to_numpy()["x"]
            return whereon.ray._dense("x", column)

        assert dense([[1], [2]], [[3], [4]]).shape == (2, 2, 1)
        with pytest.raises(whereon.InputError, match="differ in shape"):
            dense([1, 2], [3])
        with pytest.raises(whereon.ConfigError, match="batch_size"):
            whereon.ray.map_batches(None, b"", num_gpus=1)
    """
    python.output(source, env={"PYTHONPATH": BUILD / "ray/site-packages"})
