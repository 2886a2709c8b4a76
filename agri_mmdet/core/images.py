"""Reading photos."""

from pathlib import Path

import cv2
import numpy as np

from agri_mmdet.core.errors import UserError


def read_image(path: str | Path) -> np.ndarray:
    """The upright photo as (H, W, 3) uint8 BGR."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise UserError(f"{path}: not a readable image. Copy it again from its source.")
    return image
