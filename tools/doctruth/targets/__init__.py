"""What docs are checked against: a folder, a git revision, or the answers in a lock file."""
