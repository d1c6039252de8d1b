"""The JSON that every command shares: its serialisation and its notices."""

import json
from collections.abc import Sequence
from typing import Any

from mtgauge.data.notices import Notice
from mtgauge.report.escape import escape_serialised_json


def format_json(document: Any) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    try:
        text = json.dumps(document, ensure_ascii=False, allow_nan=False, indent=2)
    except ValueError:
        return format_json(json.loads(json.dumps(document), parse_constant=lambda _: None))
    return escape_serialised_json(text) + "\n"


def build_notices_document(notices: Sequence[Notice]) -> list[dict[str, Any]]:
    return [
        {"kind": notice.kind, "system": notice.system, "lines": list(notice.lines), "message": notice.message}
        | ({"lp": notice.lp} if notice.lp else {})
        | ({"details": dict(notice.details)} if notice.details else {})
        for notice in notices
    ]
