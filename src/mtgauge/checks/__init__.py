"""Rules that find mechanical faults in a translation without a model. Each rule returns `Finding`s."""

from mtgauge.checks.rules import RuleResults, apply_rules, get_rules_digest
from mtgauge.checks.runner import list_findings

__all__ = ["RuleResults", "apply_rules", "get_rules_digest", "list_findings"]
