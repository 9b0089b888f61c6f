class SetupError(Exception):
    """The cluster or the command could not start. The message names the cause and the next step."""
