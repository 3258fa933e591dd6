"""What users are told when something is wrong."""


class TurnlensError(Exception):
    """Bad input. The message is one that a user can act on."""


class TurnlensWarning(UserWarning):
    """A result stands, but should be read with this in mind."""
