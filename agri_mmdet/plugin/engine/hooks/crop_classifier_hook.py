"""Fitting a `SpeciesDetector`'s classifier, and using it only where validation says it helps."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.registry import HOOKS
from mmengine.dist import broadcast, is_main_process
from mmengine.hooks import Hook
from mmengine.runner import Runner

from agri_mmdet.core.errors import UserError
from agri_mmdet.data.annotations import LabelledPhoto
from agri_mmdet.measure.evaluation import evaluate
from agri_mmdet.plugin.datasets.agri_dataset import labelled_photos
from agri_mmdet.plugin.datasets.object_crops import draw_views, plan_views
from agri_mmdet.plugin.engine.console import say
from agri_mmdet.plugin.engine.loops import HELD_OUT_UNTIL
from agri_mmdet.plugin.models.classifiers.crop_classifier import CropClassifier
from agri_mmdet.plugin.models.detectors.species_detector import SpeciesDetector
from agri_mmdet.runtime.species import CROPS_PER_BATCH, SpeciesPredictor

CROPS_PER_STEP = 5  # of an untimed run, which makes the fit about a tenth of it too
MIN_AP_GAIN = 0.005  # of one blend over another; less may be chance
WORTHWHILE_AP_GAIN = 0.02  # over no classifier, since crops and full decoding double the time
COMPARED_PHOTOS, COMPARED_OBJECTS = 100, 2000  # at most
# In the message hub, which a resumed run gets back.
_FITTED, _REFITTED, _SECONDS = "classifier_fitted", "classifier_refitted", "classifier_seconds"


@HOOKS.register_module()
class CropClassifierHook(Hook):
    """Fits the classifier before the first step, and chooses its weight before each validation.

    If its pretrained weights cannot be had, the run goes on without it.

    Args:
        blends: The weights to try for the classifier's logits, from 0 to 1; the detector's get the
            rest. The first holds unless another is clearly better. A 0 lets it be left out.
        time_share: The most of a timed run that the crops may take. The steps get what is left.
        max_crops: The most crops to fit to.
    """

    priority = "BELOW_NORMAL"  # after EMAHook has swapped in the weights that are validated

    def __init__(
        self,
        blends: Sequence[float] = (0.85, 0.4, 0),
        time_share: float = 0.08,
        max_crops: int = 30_000,
    ) -> None:
        if not blends or not all(0 <= weight <= 1 for weight in blends):
            raise UserError("CropClassifierHook: blends must be a list of numbers from 0 to 1.")
        self.blends, self.time_share, self.max_crops = tuple(blends), time_share, max_crops
        self.model: SpeciesDetector | None = None  # set only in training

    def before_train_epoch(self, runner: Runner) -> None:
        """Not in `before_train`: a run that is killed here has its config stored by now."""
        if self.model:
            return
        model, hub, loop = runner.model, runner.message_hub, runner.train_loop
        self.model = getattr(model, "module", model)  # inside DDP
        if not isinstance(self.model, SpeciesDetector):
            raise UserError("CropClassifierHook needs the model's type to be SpeciesDetector.")
        classifier, minutes = self.model.classifier, getattr(loop, "minutes", None)
        if not runner.iter:
            classifier.weight_in_blend.zero_()
            is_wanted = classifier.linear.out_features > 1 and any(self.blends)
            if is_main_process() and is_wanted and _load_pretrained(runner, classifier):
                hub.update_info(_SECONDS, self._fit(runner, classifier))
                classifier.weight_in_blend.fill_(self.usual_blend)
            _share(classifier)
            hub.update_info(_FITTED, bool(classifier.weight_in_blend))
        if minutes:
            loop.minutes = max(minutes - hub.get_info(_SECONDS, 0) / 60, minutes / 2)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        """Where the validation photos join the training, the classifier learns from them too."""
        hub = runner.message_hub
        if self.model and hub.get_info(HELD_OUT_UNTIL) and not hub.get_info(_REFITTED):
            if is_main_process() and self.model.classifier.weight_in_blend:
                self._fit(runner, self.model.classifier)
            _share(self.model.classifier)
            hub.update_info(_REFITTED, True)

    @property
    def usual_blend(self) -> float:
        return next(filter(None, self.blends))

    def _fit(self, runner: Runner, classifier: CropClassifier) -> float:
        """Returns the seconds that it took."""
        started = time.monotonic()
        if minutes := getattr(runner.train_loop, "minutes", None):
            seconds = 60 * minutes * self.time_share
            crops = int(seconds / _seconds_per_crop(classifier))
        else:
            seconds, crops = math.inf, CROPS_PER_STEP * runner.max_iters
        photos, rng = labelled_photos(runner.train_dataloader.dataset), np.random.default_rng(0)
        plan, essential = plan_views(photos, min(crops, self.max_crops), rng)
        shape = classifier.crop_size, classifier.context, CROPS_PER_BATCH
        features, labels, objects = [], [], 0
        for index, (photo, rows) in enumerate(plan):
            if index >= essential and time.monotonic() > started + seconds:
                break  # decoding the photos has taken the time
            for batch in draw_views(photo, rows, *shape, rng):
                features.append(classifier.features(classifier.on_device(batch)))
            labels.append(photo.labels[rows])
            objects += len(set(rows))
        classifier.fit(torch.cat(features), classifier.on_device(np.concatenate(labels)), objects)
        spent = time.monotonic() - started
        runner.logger.info(f"Fitted the crop classifier to {objects} objects in {spent:.1f} s.")
        return spent

    def before_val_epoch(self, runner: Runner) -> None:
        hub = runner.message_hub
        is_fair = not hub.get_info(HELD_OUT_UNTIL)  # else the photos have been trained on
        if self.model and hub.get_info(_FITTED) and len(self.blends) > 1 and is_fair:
            weight = self.model.classifier.weight_in_blend
            if is_main_process():
                weight.fill_(self._best_blend(runner, self.model.eval()))
            broadcast(weight)

    def _best_blend(self, runner: Runner, model: SpeciesDetector) -> float:
        photos = _sample(labelled_photos(runner.val_dataloader.dataset))
        if all(photo.ignored.all() for photo in photos):
            return model.classifier.weight_in_blend.item()
        predictor = SpeciesPredictor(model.run_network, model.card(), model.classifier.run)
        found = []
        for labelled in photos:
            photo = predictor.read(labelled.path)
            objects = predictor.detect_at(
                photo, predictor.chosen_factor(photo), predictor.candidate_thr
            )
            found.append(predictor.classify_each_way(photo, objects, self.blends))
        classes = runner.val_dataloader.dataset.metainfo["classes"]
        ap = {
            weight: evaluate(photos, results, classes, 0.5).figures["ap"]
            for weight, results in zip(self.blends, zip(*found, strict=True), strict=True)
        }
        runner.logger.info(f"AP on {len(photos)} photos, by the crop classifier's weight: {ap}")
        usual = self.usual_blend
        best = max(
            filter(None, ap), key=lambda weight: ap[weight] + MIN_AP_GAIN * (weight == usual)
        )
        if 0 not in ap:
            return best
        helps = ap[best] > ap[0] + WORTHWHILE_AP_GAIN
        say(
            f"The crop classifier is {'used' if helps else 'left out'}: AP {ap[best]:.1%} with it "
            f"and {ap[0]:.1%} without, on {len(photos)} validation photos."
        )
        return best if helps else 0


def _load_pretrained(runner: Runner, classifier: CropClassifier) -> bool:
    try:
        classifier.load_pretrained()
    except UserError as error:
        runner.logger.warning(
            f"Training FieldNet alone, which tells species apart less well. {error}"
        )
    return bool(classifier.has_weights)


def _share(classifier: CropClassifier) -> None:
    """Every process takes the first one's."""
    for weights in classifier.state_dict().values():
        broadcast(shared := weights.contiguous())
        weights.copy_(shared)


def _seconds_per_crop(classifier: CropClassifier) -> float:
    side = classifier.crop_size
    crops = np.zeros((CROPS_PER_BATCH, side, side, 3), np.uint8)
    classifier.run(crops)  # the first call also prepares the kernels
    started = time.perf_counter()
    classifier.run(crops)
    return (time.perf_counter() - started) / len(crops)


def _sample(photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    """At random, as a split is often sorted by class."""
    chosen = [
        photos[i] for i in np.random.default_rng(0).permutation(len(photos))[:COMPARED_PHOTOS]
    ]
    objects = np.cumsum([len(photo.boxes) for photo in chosen])
    return chosen[: np.searchsorted(objects, COMPARED_OBJECTS) + 1]
