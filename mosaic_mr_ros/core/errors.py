"""Errors that a user can mend. Commands and nodes print them without a traceback."""


class InputError(ValueError):
    """A setting, argument or file is wrong; the message names the cause."""


class CheckpointError(InputError):
    """A checkpoint cannot be read or written; the file is left as it was."""
