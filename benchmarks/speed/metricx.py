"""`metricx` against the computation of its authors' script, at the large model's shape. Loading is not timed.

The weights are random. The peer is Transformers' mT5 in fp32 with one segment per batch, as in MetricX's
README. Both use XLM-R's tokeniser, which is about as large as mT5's. It needs 11 GB of memory.
"""

import json
from pathlib import Path

import torch
import transformers
from harness import BenchmarkRun, print_header, print_row, time_once

import mtgauge

SHAPE = {"d_model": 1024, "d_ff": 2816, "num_heads": 16, "num_layers": 24, "num_decoder_layers": 24}
TOKENIZER = "FacebookAI/xlm-roberta-large"


def build_network(directory: Path) -> torch.nn.Module:
    network = transformers.MT5ForConditionalGeneration(transformers.MT5Config(**SHAPE)).eval()
    torch.save(network.state_dict(), directory / "pytorch_model.bin")
    config = network.config.to_dict() | {"tie_word_embeddings": False}
    (directory / "config.json").write_text(json.dumps(config), encoding="utf-8")
    return network


@torch.no_grad()
def score_as_published(network: torch.nn.Module, tokenizer: object, texts: list[str]) -> None:
    for text in texts:
        tokens = tokenizer(text, add_special_tokens=False, return_tensors="pt")
        network(**tokens, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, 250089].clamp(0, 25)


def main(run: BenchmarkRun) -> None:
    rows = run.read_test_set("wmt22-mqm.en-de").sample(run.sample_size, seed=0)
    hypotheses, references, sources = (rows[side].to_list() for side in ("hypothesis", "reference", "source"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    prompts = [f"source: {row[0]} candidate: {row[1]}" for row in zip(sources, hypotheses, strict=True)]
    full_prompts = [f"{row[0]} reference: {row[1]}" for row in zip(prompts, references, strict=True)]
    network = build_network(run.directory)
    metric = mtgauge.load(f"metricx:model={run.directory}:tokenizer={TOKENIZER}:device=cpu")
    metric.score(["Ja."], None, ["Yes."])
    score_as_published(network, tokenizer, ["Ja."])
    print_header()
    for job, texts, given in ("with references", full_prompts, references), ("without", prompts, None):
        seconds = time_once(lambda given=given: metric.score(hypotheses, given, sources))
        peer_seconds = time_once(lambda texts=texts: score_as_published(network, tokenizer, texts))
        print_row(f"metricx, {len(texts)} segments, {job}", seconds, "Transformers", peer_seconds)
