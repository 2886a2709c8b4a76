"""The error that reaches users without a traceback."""


class UserError(ValueError):
    """A mistake in the user's input. The message names the file, the cause and the remedy."""
