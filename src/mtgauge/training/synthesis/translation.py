"""Translation with a Hugging Face sequence-to-sequence model: NLLB, M2M-100, Marian or T5."""

import itertools
from typing import Any

import torch
import transformers

from mtgauge.encoders.pretrained import load_pretrained, load_pretrained_tokenizer
from mtgauge.errors import OptionError
from mtgauge.models.devices import has_bf16
from mtgauge.training.synthesis.recipe import Translator


def load_tokenizer(translator: Translator) -> tuple[Any, int | None]:
    """Return the tokeniser and the target language's token id. Reject an unspecified direction, with
    which a multilingual model would translate into an arbitrary language."""
    name = translator.model
    tokenizer = load_pretrained_tokenizer(name)
    if hasattr(tokenizer, "src_lang") and not translator.languages:
        raise OptionError(f'{name} needs its language codes, as in languages = ["heb_Hebr", "eng_Latn"].')
    if not translator.languages:
        config = load_pretrained(transformers.AutoConfig.from_pretrained, name)
        if "t5" in config.model_type and not translator.prefix:
            raise OptionError(f'{name} needs an instruction, as in prefix = "translate English to German: ".')
        return tokenizer, None
    codes = getattr(tokenizer, "lang_code_to_id", None) or tokenizer.get_added_vocab()
    for code in translator.languages:
        if code not in codes:
            raise OptionError(f"{name} has no language code {code!r}. See its model card for the codes.")
    tokenizer.src_lang = translator.languages[0]
    return tokenizer, codes[translator.languages[1]]


class TranslationModel:
    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        self.tokenizer, self.target_token_id = load_tokenizer(translator)
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        dtype = torch.bfloat16 if has_bf16(device) else torch.float32
        load_model = transformers.AutoModelForSeq2SeqLM.from_pretrained
        self.model = load_pretrained(load_model, translator.model, dtype=dtype).to(device).eval()

    def translate_texts(self, sources: list[str]) -> list[str]:
        translations: dict[str, str] = {}
        for batch in itertools.batched(sorted(sources, key=len), self.translator.batch_size, strict=False):
            translations.update(zip(batch, self._translate_batch(batch), strict=True))
        return [translations[source] for source in sources]

    def _translate_batch(self, sources: tuple[str, ...]) -> list[str]:
        max_length = getattr(self.model.config, "max_position_embeddings", 1024)
        prompts = [self.translator.prefix + source for source in sources]
        inputs = self.tokenizer(
            prompts, padding=True, truncation=True, max_length=max_length, return_tensors="pt"
        )
        outputs = self.model.generate(
            **inputs.to(self.model.device),
            do_sample=False,
            num_beams=self.translator.beams,
            forced_bos_token_id=self.target_token_id,
            # Allows for a longer target language, and stops a repetition loop.
            max_length=min(3 * inputs["input_ids"].shape[1] + 16, max_length),
        )
        return [text.strip() for text in self.tokenizer.batch_decode(outputs, skip_special_tokens=True)]
