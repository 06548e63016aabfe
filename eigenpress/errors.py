"""Every error that Eigenpress raises. Messages are fit to show to a user."""


class EigenpressError(Exception):
    """The root of the tree. `code` is the stable name that reports and HTTP answers carry."""

    code = "error"


class OptionError(EigenpressError, ValueError):
    """An option, argument or setting is wrong."""

    code = "bad_option"


class ImageError(EigenpressError):
    """An input cannot be read as an image."""

    code = "bad_image"


class NotAnImageError(ImageError):
    """An input is in no known image format."""

    code = "not_an_image"


class LimitError(EigenpressError):
    """An input is past a stated limit."""

    code = "over_limit"


class TargetError(EigenpressError):
    """The target cannot be met. The message names what can."""

    code = "target_unreachable"


class FormatError(EigenpressError):
    """A `.eigp` file is damaged, cut short, or not one at all."""

    code = "damaged_file"


class NewerFormatError(FormatError):
    """A `.eigp` file needs a later release."""

    code = "newer_format"


class OutputError(EigenpressError):
    """A result cannot be written where or how it was asked for."""

    code = "cannot_write"


class DeviceError(EigenpressError):
    """The GPU was asked for and cannot do the work."""

    code = "device_unavailable"


class StoreError(EigenpressError):
    """The job store cannot be reached."""

    code = "store_unavailable"


class StoreFullError(StoreError):
    """The job store has no room."""

    code = "store_full"


class JobNotFoundError(EigenpressError):
    """The caller has no such job, or the job has no such image or file."""

    code = "not_found"


class JobStateError(EigenpressError):
    """The job's state does not allow the request."""

    code = "conflict"


class ServiceError(EigenpressError):
    """The service refused a client's request, or cannot be reached."""

    code = "service_error"
