"""What our detectors add to mmdet's: they test through the predictor that users run."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import torch
from mmdet.models.detectors import BaseDetector
from mmdet.models.necks import SSDNeck
from mmdet.models.utils import samplelist_boxtype2tensor
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch import Tensor

from agri_mmdet.core.images import Photo, reduction
from agri_mmdet.core.resizing import WorkingScale
from agri_mmdet.plugin.config.tree import class_counts
from agri_mmdet.plugin.device import cpu_has_bfloat16
from agri_mmdet.plugin.models.data_preprocessors.batch_augment import normalise
from agri_mmdet.plugin.models.dense_heads.candidate_head import to_instances
from agri_mmdet.plugin.models.test_cfg import read_test_cfg
from agri_mmdet.runtime.card import ModelCard
from agri_mmdet.runtime.predictor import Predictor

CARD_WEIGHT = "card"  # in a `state_dict`, as mmdet's `init_detector` hands a model nothing else


class PhotoDetector(BaseDetector):
    """Goes before an mmdet detector among a class's bases.

    `test_step` takes photos at their own size, and resizes and tiles them itself. A photo that
    the test pipeline has resized is only tiled.

    Args:
        working_scale: The fields of `WorkingScale`. Fitting a config to its data fills them in.
        cpu_bfloat16: Whether the backbone, the neck and a two-stage model's heads train in
            bfloat16 on a CPU that has it.
        kwargs: Those of the mmdet detector.
    """

    def __init__(
        self, working_scale: dict | None = None, cpu_bfloat16: bool = True, **kwargs: Any
    ) -> None:
        settings = deepcopy(kwargs)  # mmdet's constructors change theirs
        super().__init__(**kwargs)
        self.settings, self.cpu_bfloat16 = settings, cpu_bfloat16 and cpu_has_bfloat16()
        self.stored_card: ModelCard | None = None  # of the loaded weights, until they train again
        # Buffers, so that weights keep the classes and the scale that they were trained with.
        self.register_buffer("class_count", torch.tensor(class_counts(settings)[0]["num_classes"]))
        *scale, self.metres_per_px = astuple(WorkingScale(**working_scale or {}))
        self.register_buffer("working_scale", torch.tensor(scale, dtype=torch.float32))
        self.to(memory_format=torch.channels_last)
        self.card()  # a mistake in `test_cfg` should not wait for the first validation

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        """Take the weights' class count, so that `init_detector` needs only the shipped config."""
        text = state_dict.pop(f"{prefix}{CARD_WEIGHT}", None)
        self.stored_card = None
        if text is not None:
            self.stored_card = ModelCard.from_json(bytes(text.tolist()).decode(), "The checkpoint")
        stored = int(state_dict.get(f"{prefix}class_count", 0))
        # A model that was initialised is about to train, on the classes of its own config.
        if stored not in (0, self.class_count) and not self.is_init:
            for node in class_counts(self.settings):
                node["num_classes"] = stored
            name = "roi_head" if "roi_head" in self.settings else "bbox_head"
            old = getattr(self, name)
            cfg = {**self.settings[name], "train_cfg": old.train_cfg, "test_cfg": old.test_cfg}
            setattr(self, name, MODELS.build(deepcopy(cfg)).to(self.class_count.device))
        super()._load_from_state_dict(state_dict, prefix, *args)

    @property
    def box_test_cfg(self) -> Mapping | None:
        """The part of `test_cfg` that is about the final boxes."""
        raise NotImplementedError

    @property
    def gives_candidates(self) -> bool:
        """False where a stock head must predict, and so has already suppressed its boxes."""
        raise NotImplementedError

    @property
    def exportable(self) -> bool:
        return self.gives_candidates

    @property
    def takes_batches(self) -> bool:
        """Whether `network` takes several images of one size."""
        return False

    def candidates(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """One normalised image (1, 3, H, W) -> boxes (1, K, 4) and scores (1, K, classes)."""
        raise NotImplementedError

    def network(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """`candidates` of (1, H, W, 3) uint8 BGR. This is what export traces."""
        return self.candidates(normalise(self.data_preprocessor, images))

    def training_precision(self, inputs: Tensor) -> AbstractContextManager:
        """mmengine has mixed precision for accelerators only."""
        return torch.autocast("cpu", torch.bfloat16) if self._in_bfloat16(inputs) else nullcontext()

    def _in_bfloat16(self, inputs: Tensor) -> bool:
        return self.training and inputs.device.type == "cpu" and self.cpu_bfloat16

    def extract_feat(self, batch_inputs: Tensor) -> tuple[Tensor, ...]:
        if not self._in_bfloat16(batch_inputs):
            return super().extract_feat(batch_inputs)
        # oneDNN's bfloat16 gradient is garbage for a strided kernel on SSD's 1x1 maps.
        float_neck = isinstance(getattr(self, "neck", None), SSDNeck)
        with self.training_precision(batch_inputs):
            features = (self.backbone if float_neck else super().extract_feat)(batch_inputs)
        features = tuple(x.float() for x in features)
        return self.neck(features) if float_neck else features

    def card(self) -> ModelCard:
        """What the model knows of itself; the classes and the threshold come from training."""
        factor, side, fit_photo, largest, typical = self.working_scale.tolist()
        suppression, candidate_thr = read_test_cfg(self.box_test_cfg)
        if not self.gives_candidates:
            suppression = replace(suppression, method="none")
        scale = WorkingScale(factor, side, bool(fit_photo), largest, typical, self.metres_per_px)
        tile_side = (self.box_test_cfg or {}).get("tile_side", ModelCard.tile_side)
        return replace(
            self.stored_card or ModelCard(()),
            scale=scale,
            suppression=suppression,
            candidate_thr=candidate_thr,
            tile_side=tile_side,
            pad_size_divisor=self.data_preprocessor.pad_size_divisor,
        )

    def run_network(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with torch.inference_mode():
            boxes, scores = self.network(
                torch.tensor(image, device=self.working_scale.device)[None]
            )
        return boxes[0].float().cpu().numpy(), scores[0].float().cpu().numpy()

    def predictor(self, card: ModelCard) -> Predictor:
        return Predictor(self.run_network, card)

    def test_step(self, data: dict) -> list[DetDataSample]:
        predictor = self.predictor(self.card())
        samples = []
        for photo, given in zip(data["inputs"], data["data_samples"], strict=True):
            size = photo.shape[2], photo.shape[1]
            if given.get("as_in_file") and reduction(*size, predictor.finest_factor(*size)) > 1:
                source = predictor.read(given.img_path)  # to round pixels just as `predict` does
            else:
                source = Photo.of(
                    photo.permute(1, 2, 0).to("cpu", torch.uint8).contiguous().numpy()
                )
            if "scale_factor" in given:
                found = predictor(source, predictor.candidate_thr, factor=1.0)
                found = replace(
                    found, boxes=found.boxes / np.tile(np.float32(given.scale_factor), 2)
                )
            else:
                found = predictor(source, predictor.candidate_thr)
            sample = given.new()
            sample.pred_instances = to_instances(found)
            samples.append(sample)
        samplelist_boxtype2tensor(samples)
        return samples

    def val_step(self, data: dict) -> list[DetDataSample]:
        return self.test_step(data)


def whole_image(inputs: Tensor) -> DetDataSample:
    """The sample that a stock head needs in order to predict on `inputs` as they are."""
    shape = tuple(inputs.shape[-2:])
    shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape", "batch_input_shape"), shape)
    return DetDataSample(metainfo={**shapes, "scale_factor": (1.0, 1.0)})


def as_candidates(found: InstanceData, num_classes: int) -> tuple[Tensor, Tensor]:
    """A stock head's final boxes, in the form of candidates."""
    scores = torch.nn.functional.one_hot(found.labels.long(), num_classes) * found.scores[:, None]
    return found.bboxes[None], scores[None]
