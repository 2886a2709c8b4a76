"""Leaving a finished run's export in its folder, so that counting with the run needs no torch."""

from pathlib import Path

from mmdet.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from agri_mmdet.core.outputs import BEST
from agri_mmdet.plugin.datasets.agri_dataset import labelled_photos
from agri_mmdet.plugin.engine.hooks.calibration_hook import seconds_for_finishing
from agri_mmdet.plugin.engine.loops import has_learnt

SHARE_OF_TRAINING = 0.05


@HOOKS.register_module()
class ExportHook(Hook):
    """Writes `best.onnx`, with an 8-bit copy inside if that passes the accuracy check.

    A model that cannot be exported goes on predicting from its checkpoint.

    Args:
        int8: Whether to try 8 bits.
        enabled: `default_hooks.export=None` turns this off.
    """

    priority = 97  # after calibration, and before the run counts as finished

    def __init__(self, int8: bool = True, enabled: bool = True) -> None:
        self.int8, self.enabled = int8, enabled

    @master_only
    def after_train(self, runner: Runner) -> None:
        best = Path(runner.work_dir, BEST)
        if not (self.enabled and best.is_file()):
            return
        try:
            from agri_mmdet.plugin.deploy import export  # an existing mmdet project may lack onnx

            model = export.trace_checkpoint(best)
            if self.int8 and has_learnt(runner):
                loaders = runner.train_dataloader, runner.val_dataloader
                training, validation = (labelled_photos(loader.dataset) for loader in loaders)
                seconds = seconds_for_finishing(runner, SHARE_OF_TRAINING)
                model, check = export.with_int8(model, training, validation, seconds)
                runner.logger.info(f"{check}, so they are {'' if model.int8 else 'not '}used.")
            export.write_export(model, best.with_suffix(".onnx"))
        except Exception as error:  # whatever a user's module does to an exporter, the run is sound
            runner.logger.info(f"The run holds no export, and will predict in torch: {error}")
