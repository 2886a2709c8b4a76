"""`agri_mmdet.measure`'s evaluator as an mmdet metric."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import METRICS
from mmdet.structures.bbox import get_box_tensor
from mmengine.evaluator import BaseMetric
from mmengine.logging import MessageHub, print_log

from agri_mmdet.core.detections import Detections
from agri_mmdet.core.rescoring import logit, sigmoid
from agri_mmdet.data.annotations import LabelledPhoto
from agri_mmdet.measure.evaluation import Evaluation, evaluate
from agri_mmdet.plugin.engine.loops import F1_ONCE_SEEN, HELD_OUT_UNTIL
from agri_mmdet.plugin.evaluation.coco_results import write_coco_results

# mmdet's analyze_logs.py draws a metric as an AP curve only if its name holds "mAP".
_MMDET_NAMES = {"bbox_mAP": "ap", "bbox_mAP_50": "ap50", "bbox_mAP_75": "ap75"}
_TUNED_ON_TEST = "The checkpoint has no counting threshold, so each photo gets the others' best."


@METRICS.register_module()
class AgriMetric(BaseMetric):
    """AP, AR, precision, recall and count error, with no cap on the boxes of a photo.

    Validation counts each photo at the thresholds that the other photos choose.

    Args:
        score_thr: For precision, recall and the counts. By default, validation picks the one that
            counts each class best, and a test uses those stored in the checkpoint.
        classwise: Whether to give AP and AR for each class. By default, only in a test.
        outfile_prefix: As in `CocoMetric`: write the predictions to PREFIX.bbox.json, and the
            labels that go with them to PREFIX.gt.json.
        format_only: Whether to write those files and score nothing.
        kwargs: Those of mmengine's `BaseMetric`.
    """

    default_prefix = "agri"

    def __init__(
        self,
        score_thr: float | None = None,
        classwise: bool | None = None,
        outfile_prefix: str | None = None,
        format_only: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if format_only and not outfile_prefix:
            raise ValueError("format_only needs outfile_prefix")
        self.format_only = format_only
        self.score_thr, self.classwise, self.outfile_prefix = score_thr, classwise, outfile_prefix
        self.evaluation: Evaluation | None = None

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        classes = tuple(self.dataset_meta["classes"])
        for sample in data_samples:
            groups = [sample[key] for key in ("gt_instances", "ignored_instances") if key in sample]
            height, width = sample["ori_shape"]
            truth = LabelledPhoto(
                Path(sample["img_path"]),
                width,
                height,
                np.concatenate([get_box_tensor(g["bboxes"]).cpu().numpy() for g in groups]),
                np.concatenate([group["labels"].cpu().numpy() for group in groups]),
                np.concatenate([np.full(len(g["labels"]), i > 0) for i, g in enumerate(groups)]),
            )
            found = sample["pred_instances"]
            boxes, scores = (found[key].float().cpu().numpy() for key in ("bboxes", "scores"))
            labels = found["labels"].long().cpu().numpy()
            self.results.append((truth, Detections(boxes, scores, labels, classes)))

    def compute_metrics(self, results: list) -> dict[str, float]:
        hub, score_thr = MessageHub.get_current_instance(), self.score_thr
        testing = hub.get_info("loop_stage") == "test"
        if score_thr is None and testing:
            score_thr = hub.get_info("score_thr")
            if score_thr is None:
                print_log(_TUNED_ON_TEST, "current", logging.WARNING)
        truths, found = zip(*results, strict=True)
        if self.outfile_prefix:
            write_coco_results(self.outfile_prefix, truths, found, self.dataset_meta["classes"])
        if self.format_only:
            return {}
        self.evaluation = evaluate(
            truths, found, self.dataset_meta["classes"], score_thr, validating=True
        )
        figures = self.evaluation.figures | self.evaluation.intervals | {"photos": len(truths)}
        thresholds = [self.evaluation.score_thr, *self.evaluation.class_thrs]
        if not testing and hub.get_info(HELD_OUT_UNTIL):
            # These photos have now trained, so only their earlier score is fair. Of the two sets
            # of thresholds, one is from unseen photos and the other from the final weights.
            hub.update_info(F1_ONCE_SEEN, figures.get("f1", 0))
            figures, earlier = hub.get_info("held_out")
            thresholds = sigmoid(logit([earlier, thresholds]).mean(axis=0)).round(3).tolist()
        elif not testing:
            hub.update_info("held_out", (dict(figures), thresholds))
        figures = figures | {"score_thr": thresholds[0]}
        hub.update_info("class_thrs", thresholds[1:])
        figures |= {name: figures[ours] for name, ours in _MMDET_NAMES.items() if ours in figures}
        several = len(self.evaluation.class_figures) > 1
        if (testing and several) if self.classwise is None else self.classwise:
            for name, of_class in self.evaluation.class_figures.items():
                figures |= {
                    f"{name}_{k}": of_class[k] for k in ("ap", "ap50", "ar") if k in of_class
                }
        return figures
