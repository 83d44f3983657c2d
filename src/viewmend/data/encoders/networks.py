"""Run a Hugging Face model on a batch of texts or images."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError

from viewmend.errors import InputError, require

MAX_TOKENS = 512  # of a text, unless the model takes fewer
_SAFE = {"local_files_only": True, "trust_remote_code": False}


class Network:
    """A model with its tokenizer or image processor. `takes` is "text" or "image"."""

    def __init__(self, folder: Path, name: str, takes: str, device: Any) -> None:
        transformers = require("transformers", "encoders")
        self.takes, self.device = takes, device
        try:
            # Loading draws random numbers for any layer that the file lacks.
            with _quiet(transformers.utils.logging), torch.random.fork_rng(devices=[]), torch.device("cpu"):
                model, report = transformers.AutoModel.from_pretrained(
                    folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFE
                )
                self.two_towers = hasattr(model, "get_text_features") and hasattr(model, "get_image_features")
                if not self.two_towers and (model.main_input_name == "pixel_values") != (takes == "image"):
                    raise ValueError("it is a model of another kind")
                loader = transformers.AutoTokenizer if takes == "text" else transformers.AutoImageProcessor
                self.prepare = loader.from_pretrained(folder, **_SAFE)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{name} cannot be used as an encoder of {takes}s: {cause}") from error
        lacking = sorted(report["missing_keys"])
        if untrained := [key for key in lacking if "pooler" not in key and not key.startswith("decoder")]:
            raise InputError(f"The encoder {name} lacks weights, such as {untrained[0]}.")
        self.has_pooler = not any("pooler" in key for key in lacking)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval().to(device)
        self.pooling = _settings(folder / "1_Pooling" / "config.json")
        self.tokens = _settings(folder / "sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS

    @torch.inference_mode()
    def __call__(self, items: list[Any]) -> np.ndarray:
        """(items, d) embeddings of unit length."""
        pooled = self._texts(items) if self.takes == "text" else self._images(items)
        return torch.nn.functional.normalize(pooled.float(), dim=1).cpu().numpy()

    def _texts(self, texts: list[str]) -> torch.Tensor:
        tokenizer, config = self.prepare, self.model.config.get_text_config()
        tokenizer.padding_side = "right"
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        limit = min(
            self.tokens, tokenizer.model_max_length, getattr(config, "max_position_embeddings", self.tokens)
        )
        padding = "max_length" if self.two_towers else True  # as some of these were trained
        batch = tokenizer(texts, padding=padding, truncation=True, max_length=limit, return_tensors="pt")
        if self.two_towers:
            return self.model.get_text_features(**batch.to(self.device)).pooler_output
        states, mask = self.model(**batch.to(self.device)).last_hidden_state, batch["attention_mask"]
        if self.pooling.get("pooling_mode_cls_token") or self.pooling.get("pooling_mode") == "cls":
            return states[:, 0]
        if self.pooling.get("pooling_mode_lasttoken") or self.pooling.get("pooling_mode") == "lasttoken":
            return states[range(len(states)), mask.sum(1) - 1]
        return (states * mask[..., None]).sum(1)

    def _images(self, images: list[Any]) -> torch.Tensor:
        pixels = self.prepare(images=images, return_tensors="pt")["pixel_values"].float().to(self.device)
        if self.two_towers:
            return self.model.get_image_features(pixel_values=pixels).pooler_output
        output = self.model(pixel_values=pixels)
        if self.has_pooler and getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.is_file() else {}


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Without the report on a classifier's unused head, and the bar for reading weights."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
