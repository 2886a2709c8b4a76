"""A progress bar that costs no start-up time and leaves logs clean."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


@contextmanager
def progress(label: str, steps: int) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each step."""
    file = sys.stderr if sys.stderr.isatty() else io.StringIO()
    with click.progressbar(length=max(steps, 1), label=label, show_pos=True, file=file) as bar:
        yield lambda: bar.update(1)
