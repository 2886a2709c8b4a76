"""`checkpoint='hf://owner/model'` in an `init_cfg`: weights from huggingface.co."""

from mmengine.runner import CheckpointLoader
from safetensors.torch import load_file
from torch import Tensor

from agri_mmdet.core.errors import UserError

_CLASSIFIER = ("fc.", "head.", "pre_logits.")
_WEIGHTS, _ANSWER_SECONDS = "model.safetensors", 8


@CheckpointLoader.register_scheme(prefixes="hf://")
def load_from_hub(filename: str, map_location: object = None) -> dict[str, Tensor]:
    """The model's `model.safetensors`, without its ImageNet classifier."""
    name = filename.removeprefix("hf://")
    try:
        file = fetch_weights(name)
    except ImportError as error:
        raise UserError(f"{filename}: these weights need: pip install huggingface_hub") from error
    except Exception as error:  # the hub passes on its HTTP client's errors
        remedy = "name a local .pth file with --cfg-options model.backbone.init_cfg.checkpoint=FILE"
        raise download_failed(name, error, remedy) from error
    return {key: value for key, value in load_file(file).items() if not key.startswith(_CLASSIFIER)}


def fetch_weights(name: str) -> str:
    """The path of the model's weights. The hub is asked only if they are not in its cache."""
    import huggingface_hub as hub

    if isinstance(file := hub.try_to_load_from_cache(name, _WEIGHTS), str):
        return file
    # A download would go on retrying for minutes where there is no connection.
    hub.get_hf_file_metadata(hub.hf_hub_url(name, _WEIGHTS), timeout=_ANSWER_SECONDS)
    return hub.hf_hub_download(name, _WEIGHTS)


def download_failed(name: str, error: Exception, remedy: str) -> UserError:
    return UserError(
        f"Cannot get the pretrained weights {name} from huggingface.co ({type(error).__name__}). "
        f"Check the connection, set HF_ENDPOINT to a mirror, or {remedy}."
    )
