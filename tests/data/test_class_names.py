import pytest

from agri_mmdet.core.errors import UserError

MOTH, BEETLE = ("moth", 20, 10, 60, 50), ("beetle", 100, 40, 180, 90)


def test_blanks_and_case_make_one_class(folder):
    names = ["rice moth", "rice moth", "Rice  Moth \t", "rice\u00a0moth\u200b"]
    folder.labelled("a", *((name, left, 0, 50, 50) for left, name in enumerate(names)))
    dataset = folder.read()
    assert dataset.class_counts(dataset.photos) == {"rice moth": 4}
    assert folder.problems() == [("class_spelling", "a.xml")] * 2


def test_full_width_letters_are_the_same_class(folder):
    folder.labelled("a", MOTH, ("moth", 0, 0, 5, 5), ("\uff4d\uff4f\uff54\uff48", 0, 0, 9, 9))
    dataset = folder.read()
    assert dataset.class_counts(dataset.photos) == {"moth": 3}


def test_undeclared_classes_are_in_alphabetical_order(folder):
    folder.labelled("a", MOTH, ("Wasp", 0, 0, 9, 9), BEETLE)
    assert folder.read().classes == ("beetle", "moth", "Wasp")


def test_coco_categories_are_matched_by_name(folder):
    ids = {"train": {0: "moth", 7: "moth", 2**40: "beetle"}, "valid": {0: "beetle", 7: "moth"}}
    for split, categories in ids.items():
        folder.photo(f"{split}/a.jpg")
        folder.coco(f"{split}/_annotations.coco.json", {"a.jpg": [MOTH, BEETLE]}, categories)
    assert folder.read().classes == ("moth", "beetle")
    assert folder.objects() == {"train/a.jpg": [MOTH, BEETLE], "valid/a.jpg": [MOTH, BEETLE]}


def test_roboflows_project_category_is_no_class(folder):
    folder.photo("a.jpg")
    path = folder.coco("c.json", {"a.jpg": [MOTH]}, {0: "pests", 1: "moth"})
    path.write_text(path.read_text().replace('"moth"', '"moth", "supercategory": "pests"'))
    assert folder.read().classes == ("moth",)


def test_each_yolo_folder_goes_by_its_own_classes_txt(folder):
    for split, names in (("train", "moth\nbeetle"), ("val", "beetle\nmoth")):
        folder.photo(f"{split}/a.jpg")
        folder.write(f"{split}/classes.txt", names)
        folder.write(f"{split}/a.txt", f"{names.split().index('moth')} 0.2 0.3 0.2 0.4")
    assert folder.objects() == {"train/a.jpg": [MOTH], "val/a.jpg": [MOTH]}


def test_yolo_without_names(folder):
    folder.photo("a.jpg")
    folder.write("a.txt", "1 0.2 0.3 0.2 0.4")
    assert folder.read().classes == ("class_0", "class_1")
    assert folder.objects(classes=["beetle", "moth"]) == {"a.jpg": [MOTH]}
    assert [kind for kind, _ in folder.problems()] == ["unnamed_classes"]


def test_labels_follow_a_models_classes(folder):
    folder.labelled("a", MOTH, BEETLE)
    dataset = folder.read(classes=["wasp", "Moth ", "beetle"])
    assert dataset.classes == ("wasp", "Moth ", "beetle")
    assert dataset.photos[0].labels.tolist() == [1, 2]


def test_a_model_may_have_classes_that_differ_only_in_case(folder):
    folder.labelled("a", ("A", 0, 0, 9, 9), ("a", 1, 1, 9, 9))
    assert folder.read(classes=["A", "a"]).photos[0].labels.tolist() == [0, 1]


def test_a_class_that_the_model_lacks_is_named(folder):
    folder.labelled("a", MOTH, BEETLE)
    with pytest.raises(
        UserError, match=r"a\.xml: the model has no class 'beetle'; it knows 'moth'"
    ):
        folder.read(classes=["moth"])


def test_a_declared_class_without_objects_need_not_be_the_models(folder):
    folder.photo("a.jpg")
    folder.coco("c.json", {"a.jpg": [MOTH]}, {1: "beetle", 2: "moth"})
    assert folder.objects(classes=["moth"]) == {"a.jpg": [MOTH]}


def test_a_class_that_one_split_lacks_is_named(folder):
    folder.labelled("train/a", MOTH)
    folder.labelled("val/b", MOTH, BEETLE)
    assert folder.objects() == {"train/a.jpg": [MOTH], "val/b.jpg": [MOTH, BEETLE]}
    assert "'beetle' has no objects in train" in folder.message("absent_class")
