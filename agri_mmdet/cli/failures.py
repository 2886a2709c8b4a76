"""Turning what users can mend into one message and exit status 2."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from agri_mmdet.core.errors import UserError

TRAINING_PACKAGES = {"torch", "torchvision", "mmcv", "mmdet", "mmengine"}


def _fail(message: object) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


@contextmanager
def plain_failures() -> Iterator[None]:
    logging.raiseExceptions = False  # or a full disk prints a traceback for each line of a log
    try:
        yield
    except UserError as error:
        _fail(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        file = error.filename2 or error.filename  # a copy's second name is the one it writes
        where = f"{file}: " if file else ""
        _fail(
            f"{where}{error.strerror or error}. Check the path, its permissions and the free space."
        )
    except ImportError as error:
        if error.name == "onnx":
            _fail("export needs onnx. Run: pip install onnx")
        if error.name in TRAINING_PACKAGES:
            _fail(
                f"this needs {error.name}, which is not installed. In the agri_mmdet folder, run "
                'pip install ".[train]". An exported .onnx model runs without it.'
            )
        if "libGL" in str(error) or "libgthread" in str(error) or "libxcb" in str(error):
            _fail(f"OpenCV cannot start ({error}). Run: apt-get install libgl1 libglib2.0-0")
        raise
