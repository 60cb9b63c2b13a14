class CbirError(Exception):
    """A problem that the user can fix. The message names the cause in one line."""
