"""Fuzzing of this project's own parsers. docs/limits.md says how to run it."""
