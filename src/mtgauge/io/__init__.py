"""Readers that turn users' files and lists into test sets and tables of human judgements."""
