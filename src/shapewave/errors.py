"""What the library raises and warns about."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause."""


class RepairWarning(UserWarning):
    """Input that was mended before use. The message gives the count."""
