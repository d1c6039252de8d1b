"""The types that every layer shares: test sets, segments, findings, marks and notices."""
