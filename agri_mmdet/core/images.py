"""Finding, reading and writing photos."""

import io
import os
import struct
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.files import replacing

IMAGE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 250_000_000
MAX_IMAGE_BYTES = 2_000_000_000

_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_PILLOW_PLUGINS = {b"\xff\xd8": "Jpeg", b"\x89P": "Png", b"RI": "WebP", b"BM": "Bmp"}
_PILLOW_PLUGINS |= {b"II": "Tiff", b"MM": "Tiff"}
_END_MARKERS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_ORIENTATION_TAG = 274
_LARGE_PIXELS = 2_000_000
_MODES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}

# Cameras write odd metadata, and Pillow warns of each case. `catch_warnings` is not thread-safe.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class Header(NamedTuple):
    """The size of the stored pixels, and the EXIF orientation (1 to 8) that sets them upright."""

    stored_width: int
    stored_height: int
    orientation: int

    @property
    def upright_size(self) -> tuple[int, int]:
        if self.orientation >= 5:
            return self.stored_height, self.stored_width
        return self.stored_width, self.stored_height


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo, whose uint8 BGR pixels may be 2, 4 or 8 times coarser than its size."""

    pixels: np.ndarray
    width: int
    height: int

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Photo":
        return cls(pixels, pixels.shape[1], pixels.shape[0])

    @property
    def is_reduced(self) -> bool:
        return self.pixels.shape[1] < self.width


def read_image(path: str | Path) -> np.ndarray:
    """The upright photo as (H, W, 3) uint8 BGR."""
    return read_photo(path).pixels


def read_photo(path: str | Path, needed: Callable[[int, int], float] = lambda *size: 1) -> Photo:
    """`needed` gives, for a width and height, the share of them that the caller will keep.

    A large JPEG is decoded no finer than that, which is up to three times as fast.
    """
    with _open(path) as file:
        header = _parse_header(file, path)
        file.seek(0)
        encoded = np.frombuffer(file.read(), np.uint8)
    kind, (width, height) = _PILLOW_PLUGINS[bytes(encoded[:2])], header.upright_size
    mode = _MODES[reduction(width, height, needed(width, height)) if kind == "Jpeg" else 1]
    # Which formats OpenCV turns by itself depends on its version; labels need one answer.
    try:
        image = cv2.imdecode(encoded, mode | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        image = None
    if image is None:
        raise _damaged(path, "its pixels cannot be decoded")
    # OpenCV turns a TIFF whatever the flags say.
    return Photo(image if kind == "Tiff" else _upright(image, header.orientation), width, height)


def reduction(width: int, height: int, needed: float) -> int:
    """How many times coarser a JPEG of this size is decoded."""
    if width * height < _LARGE_PIXELS:
        return 1
    # A remainder would be padded, and the boxes would shift.
    return max(n for n in _MODES if width % n == height % n == 0 and n * min(needed, 1) <= 1)


def read_header(path: str | Path) -> Header:
    """Size and orientation without decoding. Refuses what is truncated or past the limits."""
    with _open(path) as file:
        return _parse_header(file, path)


def write_image(path: str | Path, image: np.ndarray) -> None:
    """Write BGR pixels in the format that the suffix names, making the folder if need be."""
    path = Path(path)
    try:
        done, encoded = cv2.imencode(path.suffix.lower().replace(".jfif", ".jpg"), image)
    except cv2.error:
        done = False
    if not done:
        raise UserError(f"{path}: the picture cannot be saved as '{path.suffix}'. Use .png.")
    with replacing(path) as partial:
        partial.write_bytes(encoded.tobytes())


def find_files(folder: str | Path, suffixes: Collection[str]) -> list[Path]:
    """Files at any depth with one of these lower-case suffixes, without hidden or system files."""
    endings = tuple(suffixes)
    found = []
    pending: list[tuple[Path, frozenset[Path]]] = [(Path(folder), frozenset())]
    while pending:
        current, ancestors = pending.pop()
        target = current.resolve()
        if target in ancestors:  # a link back to a folder above it
            continue
        with os.scandir(current) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _JUNK_FOLDERS:
                    continue
                if entry.is_dir():
                    if entry.name != "lost+found":
                        pending.append((current / entry.name, ancestors | {target}))
                elif entry.name.lower().endswith(endings):
                    found.append(current / entry.name)
    return sorted(found, key=lambda path: path.parts)


def _open(path: str | Path) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path and its permissions.") from None


def _damaged(path: str | Path, cause: str) -> UserError:
    return UserError(f"{path}: not a readable image ({cause}). Copy it again from its source.")


def _parse_header(file: BinaryIO, path: str | Path) -> Header:
    size = os.fstat(file.fileno()).st_size
    if size > MAX_IMAGE_BYTES:
        raise UserError(
            f"{path}: the file is past the limit of {MAX_IMAGE_BYTES // 10**9} GB. "
            "Cut the image into tiles."
        )
    plugin = _PILLOW_PLUGINS.get(file.read(2))
    if plugin is None:
        raise UserError(
            f"{path}: not a readable image (it is no JPEG, PNG, TIFF, WebP or BMP). "
            "Copy it again from its source, or save it in one of these formats."
        )
    file.seek(0)
    # `PIL.Image.open` would apply Pillow's own, lower pixel limit, which is a global.
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    try:
        image = opener(file)
        stored = (image.tag_v2[256], image.tag_v2[257]) if plugin == "Tiff" else image.size
        header = Header(stored[0], stored[1], _orientation(image))
        complete = _is_complete(image, file, size)
    except (SyntaxError, OSError, ValueError, LookupError, TypeError, EOFError, struct.error):
        raise _damaged(path, "its header is damaged or truncated") from None
    if header.stored_width * header.stored_height > MAX_PIXELS:
        raise UserError(
            f"{path}: {header.stored_width}x{header.stored_height} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Cut the image into tiles."
        )
    if not complete:
        raise _damaged(path, "it is truncated")
    return header


def _orientation(image: Any) -> int:
    from PIL.Image import Exif

    if image.format == "TIFF":
        tags = image.tag_v2
    else:
        tags = Exif()
        try:
            tags.load(image.info.get("exif", b""))
        except (SyntaxError, OSError, ValueError, struct.error):
            return 1  # viewers, too, show a photo with damaged EXIF as it is stored
    orientation = tags.get(_ORIENTATION_TAG)
    return int(orientation) if orientation in range(1, 9) else 1


def _is_complete(image: Any, file: BinaryIO, size: int) -> bool:
    """Decoders fill the missing part of a truncated photo with grey, which would count as empty."""
    if marker := _END_MARKERS.get(image.format):
        pixels_start = file.tell()  # past the EXIF thumbnail, which has an end marker of its own
        file.seek(-min(len(marker), size), io.SEEK_END)
        if file.read() == marker:
            return True
        file.seek(pixels_start)  # phones append video or depth maps after the marker
        return marker in file.read()
    if image.format == "TIFF":
        tags = image.tag_v2
        starts, lengths = tags.get(273) or tags[324], tags.get(279) or tags.get(325, ())
        return all(start + length <= size for start, length in zip(starts, lengths, strict=False))
    file.seek(2 if image.format == "BMP" else 4)
    return int.from_bytes(file.read(4), "little") <= size


def _upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        image = cv2.transpose(image)
    flip_axis = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return image if flip_axis is None else cv2.flip(image, flip_axis)
