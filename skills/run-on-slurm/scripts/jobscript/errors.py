class BadOption(Exception):
    """Bad usage. The message names the cause and the next step."""
