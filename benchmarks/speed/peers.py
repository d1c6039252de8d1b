"""One peer, in a separate process. For each JSON line of texts on stdin, it prints the scoring time.

Usage: python peers.py NAME [CHECKPOINT]
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout

Scorer = Callable[..., object]


def load_peer(name: str, checkpoint: str = "") -> Scorer:
    match name:
        case "sacreBLEU's BLEU" | "sacreBLEU's chrF" | "sacreBLEU's TER":
            import sacrebleu

            # A new metric for each run, so that its cache of tokenised lines starts empty.
            metric_class = getattr(sacrebleu, name.split()[1].upper())
            return lambda hypotheses, references: metric_class().corpus_score(hypotheses, [references])
        case "bleuscore":
            import bleuscore

            return lambda hypotheses, references: bleuscore.compute(list(zip(references)), hypotheses)
        case "fastchrf":
            from fastchrf import pairwise_chrf

            return lambda hypotheses, references: pairwise_chrf(list(zip(hypotheses)), list(zip(references)))
        case "NLTK's METEOR":
            from nltk.tokenize import word_tokenize
            from nltk.translate.meteor_score import single_meteor_score

            return lambda hypotheses, references: [
                single_meteor_score(*(word_tokenize(text, preserve_line=True) for text in pair))
                for pair in zip(references, hypotheses, strict=True)
            ]
        case "bert-score":
            from bert_score import BERTScorer

            # bert-score's default layer for this model, which its table lists under an older name.
            scorer = BERTScorer(model_type="google-bert/bert-base-multilingual-cased", num_layers=9)
            return lambda hypotheses, references: scorer.score(hypotheses, references)
        case "unbabel-comet":
            from comet import load_from_checkpoint

            model = load_from_checkpoint(checkpoint)
            return lambda hypotheses, references, sources: model.predict(
                [
                    {"mt": hypothesis, "ref": reference, "src": source}
                    for hypothesis, reference, source in zip(hypotheses, references, sources, strict=True)
                ],
                gpus=0,
                progress_bar=False,
            )
    raise SystemExit(f"there is no peer named {name}")


if __name__ == "__main__":
    stdout = sys.stdout
    with redirect_stdout(sys.stderr):
        score = load_peer(*sys.argv[1:])
        for line in sys.stdin:
            texts, start = json.loads(line), time.perf_counter()
            score(**texts)
            print(time.perf_counter() - start, file=stdout, flush=True)
