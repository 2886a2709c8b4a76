"""Batch-norm statistics from one large batch, for networks that small batches mislead.

A running mean of each batch's variance leaves out how batches differ. A deep network without
residuals, such as MobileNetV1, magnifies that from layer to layer once the statistics are fixed.
"""

import numpy as np
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from torch import nn


@HOOKS.register_module()
class LargeBatchNormHook(Hook):
    """Before each validation, takes the statistics from this many training crops at once."""

    def __init__(self, crops: int = 64) -> None:
        self.crops = crops

    @torch.no_grad()
    def before_val(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        learning = (m for m in model.modules() if isinstance(m, nn.BatchNorm2d) and m.training)
        if not (momenta := {norm: norm.momentum for norm in learning}):
            return
        # Not from the loader: closing a second iterator would end its endless sampler.
        loader = runner.train_dataloader
        photos = np.resize(np.random.permutation(len(loader.dataset)), self.crops).tolist()
        batch = loader.collate_fn([loader.dataset[photo] for photo in photos])
        for norm in momenta:
            norm.momentum = 1.0
        model.extract_feat(model.data_preprocessor(batch, True)["inputs"])
        for norm, momentum in momenta.items():
            norm.momentum = momentum
