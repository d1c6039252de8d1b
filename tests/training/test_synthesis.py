import json

import numpy as np
import polars as pl
import pytest
import sacrebleu
import sentencepiece
import torch
import transformers

from mtgauge.cli import main
from mtgauge.errors import InputError, OptionError
from mtgauge.io.judgements import read_judgements
from mtgauge.training.data import prepare_data
from mtgauge.training.recipe import load_recipe
from mtgauge.training.synthesis.pipeline import create_workspace, map_in_process, synthesize_judgements
from mtgauge.training.synthesis.recipe import Translator, load_synthesis_recipe
from mtgauge.training.synthesis.translation import TranslationModel

SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
}
SHAPE |= {
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "max_position_embeddings": 24,
    "init_std": 1.0,
}


@pytest.fixture(scope="module")
def tiny_nllb(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nllb")
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *"▁w0123456789"]
    tokenizer = transformers.NllbTokenizer(
        vocab={piece: index for index, piece in enumerate(pieces)},
        extra_special_tokens=["heb_Hebr", "eng_Latn"],
    )
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SHAPE)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(directory)
    return directory


@pytest.fixture
def load_he_en_recipe(recipes_directory, tiny_nllb, toy_judgements, tmp_path):
    """The paper's recipe, with a tiny NLLB for each model and chrF for COMET."""
    for side in ("source", "reference"):
        (tmp_path / side).write_text("\n".join(toy_judgements[side]) + "\n")
    settings = [f"translators.{index}.model={tiny_nllb}" for index in range(3)]
    settings += [f"source={tmp_path / 'source'}", f"reference={tmp_path / 'reference'}"]
    settings += ["teachers.0.metric=chrf", "sample=18", "shard_size=4"]
    return lambda *overrides: load_synthesis_recipe(
        recipes_directory / "paper" / "synthetic-he-en.toml", [*settings, *overrides]
    )


def test_real_models_translate_equal_numbers_of_rows(recipes_directory, tmp_path, capsys):
    pairs = {
        "The house is small.": "Das Haus ist klein.",
        "I have a dog.": "Ich habe einen Hund.",
        "The weather is good today.": "Das Wetter ist heute gut.",
        "We live in Cologne.": "Wir leben in Köln.",
    }
    (tmp_path / "en").write_text("\n".join(pairs), encoding="utf-8-sig")
    (tmp_path / "de").write_text("\r\n".join(pairs.values()), encoding="cp1252")
    arguments = [
        recipes_directory / "laptop" / "synthetic-en-de.toml",
        "-s",
        tmp_path / "en",
        "-r",
        tmp_path / "de",
    ]
    arguments += ["-o", tmp_path / "out", "--set", "teachers.0.metric=ter", "--set", "test_share=0.5"]
    arguments += ["--encoding", f"{tmp_path / 'de'}=cp1252"]
    assert main(["synthesize", *map(str, arguments)]) == 0
    assert "model-labelled" in capsys.readouterr().out
    splits = [read_judgements([tmp_path / "out" / split]) for split in ("train", "test")]
    for split in splits:
        assert sorted(split["system"]) == ["google-t5/t5-small", "google/flan-t5-small"]
        assert set(split.select("dataset", "lp", "kind").rows()) == {("synthetic", "en-de", "model-labelled")}
    rows = pl.concat(splits)
    assert dict(rows.select("source", "reference").rows()) == pairs
    assert rows["score"].mean() > 0.5
    for hypothesis, reference, score in rows.select("hypothesis", "reference", "score").rows():
        chrf, ter = (
            measure(hypothesis, [reference]).score
            for measure in (sacrebleu.sentence_chrf, sacrebleu.sentence_ter)
        )
        assert score == pytest.approx((chrf / 100 + max(0, 1 - ter / 100)) / 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_nllb_is_given_its_language_codes(tiny_nllb, monkeypatch, dtype):
    monkeypatch.setattr("mtgauge.training.synthesis.translation.has_bf16", lambda _: dtype is torch.bfloat16)
    model = TranslationModel(Translator(str(tiny_nllb), ("heb_Hebr", "eng_Latn")))
    assert model.model.dtype is dtype
    generate, calls = model.model.generate, []
    monkeypatch.setattr(
        model.model,
        "generate",
        lambda **options: calls.append((options, generate(**options))) or calls[-1][1],
    )
    sources = ["w1 w2 w3", "w4"]
    assert model.translate_texts(sources) == model.translate_texts(sources[::-1])[::-1]
    to_tokens = model.tokenizer.convert_ids_to_tokens
    assert to_tokens(calls[0][0]["input_ids"][:, 0]) == ["heb_Hebr"] * 2
    assert to_tokens(calls[0][1][:, 1]) == ["eng_Latn"] * 2


@pytest.mark.filterwarnings("ignore:Recommended")
def test_a_marian_model_translates(toy_judgements, tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(toy_judgements["source"]),
        model_prefix=tmp_path / "pieces",
        model_type="char",
        minloglevel=2,
    )
    pieces = ["</s>", "<unk>", *"▁w0123456789", "<pad>"]
    (tmp_path / "pieces.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    files = (str(tmp_path / f"pieces.{extension}") for extension in ("model", "model", "json"))
    transformers.MarianTokenizer(*files).save_pretrained(tmp_path / "marian")
    torch.manual_seed(0)
    config = transformers.MarianConfig(vocab_size=15, pad_token_id=14, decoder_start_token_id=14, **SHAPE)
    marian = transformers.MarianMTModel(config)
    marian.final_logits_bias[0, 3:14] = 100  # Otherwise a random model may generate an empty text.
    marian.save_pretrained(tmp_path / "marian")
    model = TranslationModel(Translator(str(tmp_path / "marian")))
    translations = model.translate_texts(["w1 w2 " * 20, "w3"])
    assert translations[0] == model.translate_texts(["w1 w2 " * 20])[0]
    assert set("".join(translations)) & set("w0123456789")


def test_a_column_teacher_reads_external_scores(load_he_en_recipe, recipes_directory, tmp_path):
    recipe, workspace = load_he_en_recipe(), create_workspace(tmp_path / "out")
    with pytest.raises(InputError, match=r"translations\.jsonl.*BLEURT-20.*--scores"):
        synthesize_judgements(recipe, workspace)
    scored = pl.read_ndjson(tmp_path / "out.partial" / "translations.jsonl")
    scored = scored.with_columns(pl.Series("BLEURT-20", np.linspace(-0.1, 1.2, 18))).reverse()
    scores_path = tmp_path / "out.partial" / "scores.csv"
    for invalid_scores, message in [
        (scored.head(17), "no BLEURT-20 for 1 of the 18"),
        (scored.with_columns(pl.col("BLEURT-20") * 100), "outside the default scale"),
    ]:
        invalid_scores.write_csv(scores_path)
        with pytest.raises(InputError, match=message):
            synthesize_judgements(recipe, workspace, scores_path=scores_path)
    scored.write_csv(scores_path)
    train, test = synthesize_judgements(recipe, workspace, scores_path=scores_path, mapper=None).values()
    assert scores_path.exists()
    assert (len(train), len(test)) == (15, 3)
    assert not set(train["source"]) & set(test["source"])
    rows = pl.concat([train, test]).join(scored, on="source")
    expected = (rows["teacher:chrf"] / 100 + rows["BLEURT-20"].clip(0, 1)) / 2
    assert rows["score"].to_numpy() == pytest.approx(expected.to_numpy())
    split = prepare_data(
        read_judgements([tmp_path / "out" / "train"]),
        load_recipe(recipes_directory / "paper" / "base.toml").data,
        0,
    )
    assert split.scaling == {"synthetic.he-en": {"worst": 0, "best": 1}}


def test_an_interrupted_run_resumes(load_he_en_recipe, tmp_path):
    recipe, completed_shards = load_he_en_recipe('teachers=[{metric="chrf"}]'), []

    def map_with_interruption(build_model, process_shard, shards):
        for result in map_in_process(build_model, process_shard, shards):
            completed_shards.append(result)
            if len(completed_shards) == 4:
                raise KeyboardInterrupt
            yield result

    workspace = create_workspace(tmp_path / "interrupted")
    with pytest.raises(KeyboardInterrupt):
        synthesize_judgements(recipe, workspace, mapper=map_with_interruption)
    synthesize_judgements(recipe, workspace, mapper=map_with_interruption)
    assert len(completed_shards) == 7  # Six shards, of which one was lost.
    for path, expected in synthesize_judgements(recipe, create_workspace(tmp_path / "uninterrupted")).items():
        assert pl.read_parquet(tmp_path / "interrupted" / path).equals(expected)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('translators.2.languages=["he", "en"]', "no language code 'he'"),
        ('translators=[{model="NLLB"}]', "needs its language codes"),
        ('translators=[{model="MT5"}]', "needs an instruction"),
        ("teachers.0.metric=bleurt", "unknown metric"),
        ("teachers.0.column=both", "Give one of them"),
        ("lang=en", "both languages"),
        ("sample=2", "too few"),
        ("reference=SHORT", "has 192 lines and .* has 1"),
    ],
)
def test_invalid_settings_are_rejected_before_translating(
    load_he_en_recipe, tiny_nllb, tiny_mt5, tmp_path, setting, message
):
    (tmp_path / "short").write_text("one line\n")
    for name, path in {"NLLB": tiny_nllb, "MT5": tiny_mt5, "SHORT": tmp_path / "short"}.items():
        setting = setting.replace(name, path.as_posix())
    with pytest.raises((InputError, OptionError), match=message):
        synthesize_judgements(load_he_en_recipe(setting), create_workspace(tmp_path / "out"), mapper=None)


def test_the_translations_file_is_not_accepted_as_the_scores(recipes_directory, tmp_path, capsys):
    """A finished run deletes it, together with any scores that were added to it."""
    (path := tmp_path / "out.partial" / "translations.jsonl").parent.mkdir()
    path.write_text("user data")
    arguments = [
        recipes_directory / "paper" / "synthetic-he-en.toml",
        "--scores",
        path,
        "-o",
        tmp_path / "out",
    ]
    assert main(["synthesize", *map(str, arguments)]) == 2
    assert "is one of the inputs" in capsys.readouterr().err
    assert path.read_text() == "user data"
