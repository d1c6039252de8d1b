import os
import subprocess
import sys


def test_loading_the_runtime_starts_no_telemetry(tmp_path):
    """Its uploader would leave a device identifier in the user's cache directory."""
    environment = {
        name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")
    }
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    script = "import os, mtgauge; os.environ['ORT_DISABLE_TELEMETRY']; import mtgauge.encoders.onnx_graph"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
