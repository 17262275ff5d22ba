"""Errors that a user can act on."""


class TagloopError(Exception):
    """A mistake or an outage, with a one-line message that names the cause."""


class InputError(TagloopError, ValueError):
    """A file, event, argument or setting that cannot be used."""


class DamagedError(InputError):
    """Part of a stored model version is missing, or is not what a trainer would write."""


class ConflictError(InputError):
    """What a request means to change is no longer as its sender saw it."""


class UnavailableError(TagloopError):
    """The bus or the store cannot serve now. A write may or may not have taken effect."""


class RefusedError(InputError):
    """A server will not do what tagloop needs, and waiting will not change that."""


class EncoderError(InputError):
    """An encoder cannot be loaded, or has other weights than a model was made with."""
