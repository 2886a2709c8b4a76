import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.images import IMAGE_SUFFIXES, find_files, read_header, read_image, write_image

ORANGE_RGB, ORANGE_BGR = (240, 120, 30), (30, 120, 240)
NOISE = np.random.default_rng(0).integers(0, 256, (40, 64, 3), np.uint8)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "BMP"]


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "稻田 1.JPG"  # whatever the bytes are
        path.write_bytes(content)
        return path

    return save


@pytest.mark.parametrize(
    ("format", "mode"),
    [*((format, "RGB") for format in FORMATS), ("PNG", "RGBA"), ("PNG", "P"), ("JPEG", "CMYK")],
)
def test_colours(saved, format, mode):
    image = Image.new("RGB", (32, 16), ORANGE_RGB)
    image = image.quantize() if mode == "P" else image.convert(mode)
    pixels = read_image(saved(encoded(image, format)))
    assert (pixels.shape, pixels.dtype) == ((16, 32, 3), np.uint8)
    np.testing.assert_allclose(pixels[8, 8], ORANGE_BGR, atol=3)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.uint8(90), (90, 90, 90)),
        (np.uint16(90 * 257), (90, 90, 90)),
        (np.array(ORANGE_BGR, np.uint16) * 257, ORANGE_BGR),
    ],
)
def test_grey_and_16_bit(saved, suffix, stored, expected):
    image = np.full((16, 32, *stored.shape), stored)
    assert tuple(read_image(saved(cv2.imencode(suffix, image)[1].tobytes()))[8, 8]) == expected


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_orientation_agrees_with_pillow(saved, format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    smooth = Image.fromarray(NOISE[:2, :2]).resize((64, 40), Image.Resampling.BILINEAR)
    content = encoded(smooth, format, exif=exif)
    expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))[..., ::-1]
    np.testing.assert_allclose(read_image(saved(content)), expected, atol=8)
    assert read_header(saved(content)).upright_size == expected.shape[1::-1]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0, 0.002, 0.05, 0.9])
@pytest.mark.parametrize("read", [read_image, read_header])
def test_truncated_files_are_refused(saved, format, kept, read):
    content = encoded(Image.fromarray(NOISE), format)
    with pytest.raises(UserError, match=r"稻田 1\.JPG: not a readable image"):
        read(saved(content[: int(len(content) * kept)]))


def test_a_thumbnails_end_marker_does_not_hide_truncation(saved):
    content = encoded(Image.fromarray(NOISE), "JPEG", comment=b"\xff\xd8 thumbnail \xff\xd9")
    with pytest.raises(UserError, match="truncated"):
        read_header(saved(content[:-100]))


def test_what_phones_append_and_damaged_exif_do_no_harm(saved):
    content = encoded(Image.fromarray(NOISE), "JPEG", exif=b"Exif\0\0broken")
    assert read_image(saved(content + b"ftypmp42" * 100)).shape == NOISE.shape


def png_that_claims(width, height):
    content = encoded(Image.new("L", (1, 1)), "PNG")
    chunk = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:]


def test_the_pixel_limit(saved):
    assert read_header(saved(png_that_claims(20_000, 12_500))).upright_size == (20_000, 12_500)
    with pytest.raises(UserError, match="20000x12501 pixels is past the limit of 250 megapixels"):
        read_image(saved(png_that_claims(20_000, 12_501)))


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_headers_give_a_photo_or_a_message(saved, format):
    clean = np.frombuffer(encoded(Image.fromarray(NOISE), format), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(150):
        content = clean.copy()
        content[random.integers(2, 200, 2)] = random.integers(0, 256, 2)
        path = saved(content.tobytes())
        try:
            assert min(read_header(path).upright_size) > 0
        except UserError as error:
            assert path.name in str(error)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.jpg: No such file"):
        read_image(tmp_path / "gone.jpg")


def test_write_image(tmp_path):
    write_image(tmp_path / "新 folder" / "图.PNG", NOISE)
    assert np.array_equal(read_image(tmp_path / "新 folder" / "图.PNG"), NOISE)
    with pytest.raises(UserError, match=r"cannot be saved as '\.doc'"):
        write_image(tmp_path / "a.doc", NOISE)


def test_find_files_skips_junk_and_follows_links_but_not_in_circles(tmp_path):
    junk = ["._a.jpg", "__MACOSX/a.jpg", ".cache/a.jpg", "Thumbs.db", "@eaDir/a.jpg"]
    for name in ["b.JPG", "site/a.png", *junk]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "site" / "up").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "site")
    found = [path.relative_to(tmp_path).as_posix() for path in find_files(tmp_path, IMAGE_SUFFIXES)]
    assert found == ["b.JPG", "link/a.png", "site/a.png"]
