import re
from pathlib import Path

import mtgauge
from mtgauge.metrics.registry import METRICS

PACKAGE = Path(mtgauge.__file__).parent
COMMANDS = ("__init__", "score", "compare", "explain", "meta", "options", "output", "thresholds")


def test_no_command_or_report_names_a_metric():
    name_pattern = re.compile(rf"\b({'|'.join(map(re.escape, METRICS))})\b", re.IGNORECASE)
    paths = [PACKAGE / "cli" / f"{name}.py" for name in COMMANDS]
    paths += (
        path
        for name in ("report", "scoring", "significance", "agreement")
        for path in (PACKAGE / name).glob("*.py")
    )
    assert [path.name for path in paths if name_pattern.search(path.read_text(encoding="utf-8"))] == []
