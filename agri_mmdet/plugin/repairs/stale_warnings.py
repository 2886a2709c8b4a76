"""Hides warnings that no user can act on.

Upstream fault: the mm packages call interfaces that setuptools and torch have since deprecated.
"""

import warnings

_MESSAGES = (
    "pkg_resources is deprecated",
    r"`torch\.cuda\.amp\.\w+\(args\.\.\.\)` is deprecated",
    "torch.meshgrid: in an upcoming release",
    r"Failed to add .*LocalVisBackend",
)


def silence_stale_warnings() -> None:
    for message in _MESSAGES:
        warnings.filterwarnings("ignore", message)
