import numpy as np
import pytest

from mtgauge.encoders.labse import DENSE, END, START, WEIGHTS, Labse

TEXTS = [
    "The cat sat on the mat.",
    "Die Katze saß auf der Matte.",
    "राम ने रहीम को उपहार दिया।",
    "我们今天去北京看长城。",
    "उद्यान",
]


@pytest.fixture(scope="module")
def oracle():
    """Return Transformers' states of every layer, and the sentence vector, for each text."""
    import torch
    import transformers
    from safetensors.torch import load_file

    options = {"revision": WEIGHTS.revision}
    tokenizer = transformers.AutoTokenizer.from_pretrained(WEIGHTS.repository, **options)
    model = transformers.AutoModel.from_pretrained(WEIGHTS.repository, **options)
    dense = load_file(DENSE.fetch_file())
    results = []
    with torch.no_grad():
        for text in TEXTS:
            output = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
            vector = torch.tanh(dense["linear.weight"] @ output.pooler_output[0] + dense["linear.bias"])
            results.append((torch.cat(output.hidden_states).numpy(), (vector / vector.norm()).numpy()))
    return results


def tokenise_text(labse, text):
    return np.array([[START, *labse.tokenise_texts([text])[0].ids, END]])


def test_fp32_states_equal_transformers(oracle):
    labse = Labse.get_shared("fp32")
    for text, (states, _) in zip(TEXTS, oracle, strict=True):
        np.testing.assert_allclose(
            np.concatenate(list(labse.bert.iterate_states(tokenise_text(labse, text)))), states, atol=2e-4
        )


def test_int8_sentence_vectors_stay_close_to_transformers(oracle):
    vectors = Labse.get_shared().embed_sentences(TEXTS)
    assert min(vector @ expected for vector, (_, expected) in zip(vectors, oracle, strict=True)) > 0.995


def test_pytorch_path_equals_onnx_runtime():
    from mtgauge.encoders.bert_torch import TorchBert

    labse = Labse.get_shared("fp32")
    ids = tokenise_text(labse, TEXTS[1])
    states = TorchBert(labse.bert, 3, "cpu", bf16=False).compute_layers(ids, (1, 3))
    np.testing.assert_allclose(states, labse.bert.compute_layers(ids, (1, 3)), atol=1e-4)


def test_a_vector_does_not_depend_on_its_batch():
    words = ["house", "garden", "river", "water", "stone", "cloud", "paper"]
    batched = Labse.get_shared().embed_sentences(words)
    unbatched = np.concatenate([Labse.get_shared().embed_sentences([word]) for word in words])
    np.testing.assert_array_equal(batched, unbatched)


def test_unknown_scripts_are_not_readable_and_special_tokens_are_text():
    labse = Labse.get_shared()
    assert labse.is_readable(["पानी", "ᱥᱟᱱᱛᱟᱲᱤ", "[UNK]"]).tolist() == [True, False, True]
    assert END not in labse.tokenise_texts(["a [SEP] b"])[0].ids
