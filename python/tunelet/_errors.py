"""The one exception that the package raises of its own."""


class TuneletError(RuntimeError):
    """Tunelet refused something, or an experiment failed. The message names the cause."""
