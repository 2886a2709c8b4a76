import numpy as np
import pytest
import torch
from mmdet.registry import MODELS
from mmengine.registry import DefaultScope
from safetensors.torch import load_file

from agri_mmdet.plugin.config.loading import open_config
from agri_mmdet.plugin.models.pretrained import WEIGHTS
from agri_mmdet.runtime.backends.agreement import blotches

STEM, MIXER = "backbone.stages.0.0.0.weight", "neck.mixers.0.0.conv.weight"


def initialised(config, settings):
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = MODELS.build(open_config(config, settings).model)
        model.init_weights()
    return model.eval()


@pytest.mark.parametrize(
    ("config", "settings", "taken"),
    [
        ("fieldnet", {}, [STEM, MIXER]),
        ("fieldnet_species", {"model.bbox_head.num_classes": 3}, [STEM, MIXER]),
        ("fieldnet", {"model.neck.out_channels": (32, 64, 96)}, [STEM]),
        ("fieldnet", {"model.backbone.channels": (16, 48, 64, 64, 96)}, []),
        ("fieldnet", {"model.init_cfg": None}, []),
    ],
    ids=["plain", "species", "another neck", "another backbone", "from scratch"],
)
def test_the_layers_that_fit_are_pretrained(config, settings, taken):
    stored, own = load_file(WEIGHTS), initialised(config, settings).state_dict()
    is_taken = {n: torch.equal(own[n], 5 * stored[n].float()) for n in (STEM, MIXER)}
    assert [name for name in is_taken if is_taken[name]] == taken


def test_any_number_of_classes_share_the_pretrained_objectness():
    one, four = (
        initialised("fieldnet", {"model.bbox_head.num_classes": n}).bbox_head.outputs[0].bias
        for n in (1, 4)
    )
    assert torch.equal(one[:48], four[:48])
    assert four[48:].logsumexp(0).item() == pytest.approx(one[48].item())


def test_inertia_leaves_the_answers_as_they_are():
    image = blotches(96, 128)
    plain, inert = (
        initialised("fieldnet", {"model.init_cfg.inertia": n}).run_network(image) for n in (1, 8)
    )
    np.testing.assert_allclose(inert[0], plain[0], atol=0.05)
    np.testing.assert_allclose(inert[1], plain[1], atol=1e-3)
    assert plain[1].max() > 0.05  # and those are not all "background"
