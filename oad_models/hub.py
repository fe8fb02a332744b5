"""Weights that a bundle names on the Hugging Face hub instead of holding them."""

from __future__ import annotations

import os
from pathlib import Path

from oad_models.errors import OadError
from oad_models.manifest import HubFile


def download(source: HubFile) -> Path:
    """The file in the hub's own cache."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(source.repository, source.file))
    except Exception as error:  # The hub's client and its HTTP library have types of their own.
        cause = " ".join(str(error).split())[:200]
        raise OadError(
            f"cannot get {source.file} of {source.repository} from huggingface.co: {cause}. "
            "This needs the huggingface_hub package and a network; "
            "`oad export` writes a bundle that needs neither"
        ) from error
