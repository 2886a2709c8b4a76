"""Starting FieldNet from the weights that ship with the package."""

import math
from pathlib import Path

import torch
from mmengine.logging import print_log
from mmengine.registry import WEIGHT_INITIALIZERS
from safetensors.torch import load_file
from torch import Tensor, nn

import agri_mmdet
from agri_mmdet.plugin.models.dense_heads.fieldnet_head import FieldNetHead

WEIGHTS = Path(agri_mmdet.__file__).parent / "bundled" / "fieldnet_pretrained.safetensors"


@WEIGHT_INITIALIZERS.register_module()
class FieldNetPretrained:
    """A detector's `init_cfg`: FieldNet as pretrained on small objects of many subjects.

    Layers that the user has added or reshaped stay random. With another backbone all do, since the
    neck and the head would be fed features that they have never seen.

    Args:
        inertia: How many times more slowly the pretrained kernels move at first. They are made
            that much larger, which batch norm undoes. New layers so learn at the full rate, and
            in a long run weight decay brings the kernels back to it.
    """

    def __init__(self, inertia: float = 5) -> None:
        self.inertia = inertia

    def __call__(self, detector: nn.Module) -> None:
        own, stored = detector.state_dict(), load_file(WEIGHTS)
        if isinstance(head := getattr(detector, "bbox_head", None), FieldNetHead):
            for name in (name for name in stored if name.startswith("bbox_head.outputs.")):
                stored[name] = _for_classes(stored[name], head.num_classes)
        fitting = {n: w for n, w in stored.items() if n in own and own[n].shape == w.shape}
        if any(name.startswith("backbone.") for name in stored.keys() - fitting.keys()):
            print_log("The backbone is not FieldNet's, so it is not pretrained.", "current")
            return
        with torch.no_grad():
            for name, weights in fitting.items():
                own[name].copy_(weights.float() * self._enlargement(name, weights))
        print_log(f"Took {len(fitting)} of {len(stored)} pretrained tensors.", "current")

    def _enlargement(self, name: str, weights: Tensor) -> float:
        if name.endswith("running_var"):
            return self.inertia**2
        is_normalised = weights.ndim == 4 and not name.startswith("bbox_head.")
        return self.inertia if is_normalised or name.endswith("running_mean") else 1


def _for_classes(rows: Tensor, count: int) -> Tensor:
    """The last row is objectness. Each class starts as an equal share of it."""
    share = math.log(count) if rows.ndim == 1 else 0
    return torch.cat([rows[:-1], *[rows[-1:] - share] * count])
