"""Finding the photo that each set of labels belongs to.

Paths inside label files often point at another machine, so name and layout decide.
"""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from agri_mmdet.core.images import IMAGE_SUFFIXES
from agri_mmdet.data.inventory import Inventory
from agri_mmdet.data.labels import Labels
from agri_mmdet.data.layout import place, reference_parts, split_of_folders

Place = tuple[str, ...]


def stem_key(name: str) -> str:
    """A file name without image suffix or case, whichever system spelled its accents."""
    folded = unicodedata.normalize("NFC", name).casefold()
    stem, dot, suffix = folded.rpartition(".")
    return stem if dot + suffix in IMAGE_SUFFIXES else folded


class PhotoIndex:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[Place, str], list[Path]] = defaultdict(list)
        for photo in inventory.photos:
            stem = stem_key(photo.name)
            self._by_stem[stem].append(photo)
            self._by_place[place(inventory.folders(photo)), stem].append(photo)

    def pair(self, all_labels: list[Labels]) -> list[list[Path]]:
        """For each set of labels, the photos that fit best: none, one, or several that tie."""
        fits = [self._in_place(labels) for labels in all_labels]
        placed = [(labels, fit) for labels, fit in zip(all_labels, fits, strict=True) if fit]
        taken = {(labels.format, fit[0]) for labels, fit in placed if not labels.shared_file}
        settled = {self._home(labels) for labels, _ in placed}
        for position, labels in enumerate(all_labels):
            if not fits[position]:
                elsewhere = self._elsewhere(labels, self._home(labels) in settled)
                fits[position] = [fit for fit in elsewhere if (labels.format, fit) not in taken]
        return fits

    def _home(self, labels: Labels) -> Place:
        folders = self._inventory.folders(labels.source)
        return place((*folders, labels.split) if labels.split else folders)

    def _in_place(self, labels: Labels) -> list[Path]:
        *folders, name = _reference(labels)
        own = self._inventory.folders(labels.source)
        places = [(*self._home(labels), *folders), (*own, *folders)]
        for candidate in [*places, tuple(folders)] if folders else places:
            if photos := self._by_place.get((place(candidate), stem_key(name))):
                return self._best(photos, labels)
        return []

    def _elsewhere(self, labels: Labels, settled: bool) -> list[Path]:
        """`settled` says that this folder's other labels found their photos in place."""
        name = _reference(labels)[-1]
        photos = self._by_stem.get(stem_key(name), [])
        if not photos and not settled and not labels.shared_file:
            photos = self._by_stem.get(stem_key("".join(reference_parts(labels.photo)[-1:])), [])
        if not photos and (labels.shared_file or not settled) and labels.photo:
            written = labels.source.parent / labels.photo.replace("\\", "/")
            is_photo = written.suffix.lower() in IMAGE_SUFFIXES
            if is_photo and os.path.isfile(written):  # noqa: PTH113 - never raises on odd names
                return [Path(os.path.normpath(written))]
        home = self._home(labels)
        split = split_of_folders(home)
        fitting = []
        for photo in photos:
            where = place(self._inventory.folders(photo))
            # A namesake in another split or another labelled folder is another photo.
            if settled and where[: len(home)] != home:
                continue
            if split and split_of_folders(where) not in (None, split) and len(photos) > 1:
                continue
            if split and not labels.shared_file and split_of_folders(where) not in (None, split):
                continue
            fitting.append(photo)
        return self._best(fitting, labels)

    def _best(self, photos: list[Path], labels: Labels) -> list[Path]:
        if len(photos) < 2:
            return photos
        reference, written = _reference(labels), reference_parts(labels.photo)
        home = set(self._home(labels)) | set(place(reference[:-1]))

        def fit(photo: Path) -> tuple[int, ...]:
            where = set(place(self._inventory.folders(photo)))
            return (
                _shared_ending(photo.parts[:-1], reference[:-1]),
                len(where & home),
                photo.parent == labels.source.parent,
                reference[-1] in (photo.stem, photo.name),
                _shared_ending(photo.parts, written),
                -len(where - home),
            )

        fits = [fit(photo) for photo in photos]
        best = max(fits)
        return [photo for photo, fit in zip(photos, fits, strict=True) if fit == best]


def _reference(labels: Labels) -> tuple[str, ...]:
    if labels.shared_file:
        return tuple(part for part in reference_parts(labels.photo) if part.strip(".")) or ("",)
    return (labels.source.stem,)


def _shared_ending(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = list(zip(first[::-1], second[::-1], strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))
