"""The two ways in which a release can be out of reach."""

from doctruth.errors import UsageError


class ReleaseError(UsageError):
    """The index answered, but has no such release, or none that can be read."""


class OfflineError(UsageError):
    """The index gave no answer and the cache has none, so a later run may know better."""
