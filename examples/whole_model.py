"""One step of a real model, as a module file. It downloads the transformer that `name` chooses.

opmark compare examples/whole_model.py --set name=bert -b torch -b torch-opmark
"""

from __future__ import annotations

import torch
import transformers

name = "bert"  # or prefill, decode, whisper, resnet
tokens = 128

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SOURCES = {
    "bert": ("AutoModel", "google-bert/bert-base-uncased"),
    "prefill": ("AutoModelForCausalLM", SMOLLM2),
    "decode": ("AutoModelForCausalLM", SMOLLM2),
    "whisper": ("WhisperForConditionalGeneration", "openai/whisper-tiny"),
}


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if name == "resnet":  # ResNet-18, with random weights
            layers = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}
            config = transformers.ResNetConfig(num_labels=1000, **layers)
            self.model = transformers.ResNetForImageClassification(config)
        else:
            kind, source = SOURCES[name]
            self.model = getattr(transformers, kind).from_pretrained(source, dtype=torch.float32)
        self.model.eval()

    def forward(self, x: torch.Tensor, *more: torch.Tensor) -> torch.Tensor:
        if name == "bert":
            return self.model(x).last_hidden_state
        if name == "resnet":
            return self.model(x).logits
        if name == "whisper":
            return self.model(x, decoder_input_ids=more[0]).logits
        if name == "prefill":
            return self.model(x, logits_to_keep=1).logits
        cache = transformers.DynamicCache(zip(*more, strict=True))
        return self.model(x, past_key_values=cache).logits


def get_inputs() -> list[torch.Tensor]:
    if name == "resnet":
        return [torch.randn(1, 3, 224, 224)]
    if name == "whisper":  # 30 seconds of sound, and the start of their transcript
        return [torch.randn(1, 80, 3000), torch.randint(30000, (1, 16))]
    if name == "decode":  # one token, and the keys and values of those before it
        return [torch.randint(30000, (1, 1)), *torch.randn(2, 30, 1, 3, tokens, 64)]
    return [torch.randint(30000, (1, tokens))]


def get_init_inputs() -> list[object]:
    return []
