"""The one error that users see."""


class UserError(Exception):
    """The job cannot be done as asked. The message names the cause and what to change."""
