import numpy as np
import pytest
from PIL import Image

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.images import read_image

MOTH = ("moth", 20, 10, 60, 50)


@pytest.mark.parametrize(
    ("written", "kept", "kind"),
    [
        ([("moth", 60, 50, 20, 10)], [MOTH], "swapped_corners"),
        ([("moth", -5, 10, 230, 50)], [("moth", 0, 10, 200, 50)], "box_over_edge"),
        ([MOTH, ("moth", 7, 7, 7, 30), ("moth", 210, 0, 230, 9)], [MOTH], "empty_box"),
        ([MOTH, MOTH], [MOTH], "duplicate_box"),
        ([MOTH, ("wasp", *MOTH[1:])], [MOTH, ("wasp", *MOTH[1:])], "conflicting_classes"),
    ],
)
def test_boxes_are_repaired_and_reported(folder, written, kept, kind):
    before = folder.labelled("a", *written).read_bytes()
    assert folder.objects() == {"a.jpg": kept}
    assert folder.problems() == [(kind, "a.xml")]
    assert (folder.root / "a.xml").read_bytes() == before


@pytest.mark.parametrize("size", [(0, 0), ("", ""), None])
def test_a_missing_size_comes_from_the_photo_and_decimals_stay(folder, size):
    folder.labelled("a", ("moth", 20.25, 10.5, 60.75, 50), size=size)
    photo = folder.read().photos[0]
    assert (photo.width, photo.height) == (200, 100)
    assert photo.boxes.tolist() == [[20.25, 10.5, 60.75, 50]]
    assert folder.problems() == []


def test_boxes_follow_a_photo_that_was_shrunk_after_labelling(folder):
    folder.labelled("a", ("moth", 40, 20, 120, 100), size=(400, 200))
    assert folder.objects() == {"a.jpg": [MOTH]}
    assert folder.problems() == [("declared_size", "a.xml")]


def test_a_declared_size_that_the_boxes_contradict_is_set_aside(folder):
    folder.labelled("a", ("moth", 120, 10, 190, 50), size=(100, 200))
    assert folder.objects() == {"a.jpg": [("moth", 120, 10, 190, 50)]}


def test_labels_of_a_cropped_photo_are_not_guessed(folder):
    folder.labelled("a", MOTH, size=(200, 150))
    with pytest.raises(UserError, match="declare 200x150 but the photo is 200x100"):
        folder.read()


def bright_box(image):
    rows, columns = np.nonzero(image[..., 0] > 128)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled", ["raw", "upright", "upright without a size"])
def test_boxes_sit_on_the_object_of_a_rotated_photo(folder, orientation, labelled):
    stored = np.zeros((100, 200, 3), np.uint8)
    stored[10:50, 20:80] = 255
    exif = Image.Exif()
    exif[274] = orientation
    path = folder.write("a.jpg", b"")
    Image.fromarray(stored).save(path, exif=exif)
    upright = bright_box(read_image(path))
    if labelled == "raw":
        folder.voc("a.xml", ("moth", 20, 10, 80, 50), size=(200, 100))
    else:
        folder.voc("a.xml", ("moth", *upright), size=(100, 200) if labelled == "upright" else None)
    photo = folder.read().photos[0]
    assert (photo.width, photo.height) == (100, 200)
    assert photo.boxes.tolist() == [upright]


def test_a_half_turn_counts_as_labelled_upright_because_size_cannot_tell(folder):
    folder.photo("a.jpg", orientation=3)
    folder.voc("a.xml", MOTH)
    assert folder.objects() == {"a.jpg": [MOTH]}


def test_thousands_of_objects_are_all_kept(folder):
    boxes = [("egg", x, y, x + 2, y + 2) for x in range(0, 200, 2) for y in range(0, 100, 2)]
    folder.labelled("a", *boxes)
    assert folder.objects() == {"a.jpg": boxes}
