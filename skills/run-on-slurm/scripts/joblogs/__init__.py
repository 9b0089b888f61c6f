"""Reads a job's logs. Data flows one way: files → blocks → signs → ranks → verdict → report."""
