"""Everything that needs torch. Importing this registers our modules into mmdet's registries."""

# isort: off
import agri_mmdet.ops_finder  # noqa: F401  (before mmdet, in case Python skipped the .pth file)

# isort: on
from agri_mmdet.plugin.backbones import hub_weights  # noqa: F401
from agri_mmdet.plugin.backbones.csp_tiny import CSPDarknetTiny
from agri_mmdet.plugin.backbones.field_backbone import FieldNetBackbone
from agri_mmdet.plugin.backbones.mobilenet_v1 import StagedMobileNetV1
from agri_mmdet.plugin.backbones.staged_darknet import StagedDarknet
from agri_mmdet.plugin.detectors.alternating import AlternatingTwoStage
from agri_mmdet.plugin.detectors.single_stage import AgriSingleStage
from agri_mmdet.plugin.detectors.two_stage import AgriTwoStage
from agri_mmdet.plugin.feeding.dataset import AgriDataset, ResizeToWorkingScale
from agri_mmdet.plugin.feeding.preprocessor import BatchAugmentPreprocessor
from agri_mmdet.plugin.heads.field_head import FieldNetHead
from agri_mmdet.plugin.heads.focal_ssd_head import FocalSSDHead
from agri_mmdet.plugin.heads.yolo_head import MultiScaleYOLOHead
from agri_mmdet.plugin.necks.field_neck import FieldNetNeck
from agri_mmdet.plugin.necks.fusion_neck import MultiFeatureFusionNeck
from agri_mmdet.plugin.necks.squeeze_excite_neck import SqueezeExciteNeck
from agri_mmdet.plugin.necks.tiny_decoder import YOLOv4TinyDecoder
from agri_mmdet.plugin.repairs.stale_warnings import silence_stale_warnings
from agri_mmdet.plugin.repairs.unpickling import allow_mmengine_checkpoints
from agri_mmdet.plugin.training.checkpoint_hook import SafeCheckpointHook
from agri_mmdet.plugin.training.metric import AgriMetric
from agri_mmdet.plugin.training.muon import KernelMuon
from agri_mmdet.plugin.training.progress_hook import ProgressBarHook
from agri_mmdet.plugin.training.runner import AgriRunner
from agri_mmdet.plugin.training.schedule import BudgetedTrainLoop, ProgressLR
from agri_mmdet.plugin.training.weight_decay import KernelDecayConstructor

allow_mmengine_checkpoints()
silence_stale_warnings()

__all__ = [
    "AgriDataset",
    "AgriMetric",
    "AgriRunner",
    "AgriSingleStage",
    "AgriTwoStage",
    "AlternatingTwoStage",
    "BatchAugmentPreprocessor",
    "BudgetedTrainLoop",
    "CSPDarknetTiny",
    "FieldNetBackbone",
    "FieldNetHead",
    "FieldNetNeck",
    "FocalSSDHead",
    "KernelDecayConstructor",
    "KernelMuon",
    "MultiFeatureFusionNeck",
    "MultiScaleYOLOHead",
    "ProgressBarHook",
    "ProgressLR",
    "ResizeToWorkingScale",
    "SafeCheckpointHook",
    "SqueezeExciteNeck",
    "StagedDarknet",
    "StagedMobileNetV1",
    "YOLOv4TinyDecoder",
]
