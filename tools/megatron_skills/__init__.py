"""Installs the skills for a coding agent. The command line is the public interface."""
