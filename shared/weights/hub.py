"""Pretrained weights that training starts from. They come from huggingface.co, and are cached."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from covertlink.shared.errors import InputError


def fetch(repository: str) -> dict[str, Tensor]:
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(f"This training needs {repository} from the hub: {error}") from error
