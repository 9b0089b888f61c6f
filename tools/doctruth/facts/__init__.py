"""The questions that rules ask a target.

A question is a function of a tree and some strings that returns a `Fact`. Its name and arguments
are its key in doctruth.lock, so neither may change once released, and its answer holds no source.
"""
