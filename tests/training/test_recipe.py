import pytest

from mtgauge.errors import InputError, OptionError
from mtgauge.training.recipe import load_recipe
from mtgauge.training.synthesis.recipe import load_synthesis_recipe


def test_the_paper_recipes_have_the_published_settings(recipes_directory):
    names = "base", "base-emb", "cl-base", "cl-base-emb"
    rows = [load_recipe(recipes_directory / "paper" / f"{name}.toml") for name in names]
    # Section 4.2 gives the rates on four processes.
    assert [(row.training.epochs, row.training.rate * 4, row.model.labse) for row in rows] == [
        (3, 2e-4, False),
        (3, 2e-4, True),
        (1, 5e-5, False),
        (1, 5e-5, True),
    ]
    assert {(row.training.batch_size, row.model.hidden, row.model.dropout) for row in rows} == {
        (8, (384, 96), 0.1)
    }
    assert rows[0].model.encoder == "bigscience/mt0-large"
    synthesis = load_synthesis_recipe(recipes_directory / "paper" / "synthetic-he-en.toml")
    assert (synthesis.sample, round(synthesis.sample * synthesis.test_share)) == (60_000, 10_000)


def test_every_shipped_recipe_loads(recipes_directory):
    paths = [path for path in recipes_directory.rglob("*.toml") if path.name != "data.toml"]
    loaded = [(load_synthesis_recipe if "synthetic" in path.name else load_recipe)(path) for path in paths]
    assert len(loaded) >= 16


def test_settings_replace_any_value(load_toy_recipe):
    changed = load_toy_recipe(
        "training.rate=1", "model.encoder=org/name", "data.use=[{sample=3}]", "data.use.0.pairs=en-*"
    )
    assert (changed.training.rate, changed.model.encoder) == (1.0, "org/name")
    assert (changed.data.use[0].sample, changed.data.use[0].pairs) == (3, ("en-*",))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.epoch=1", "no setting training.epoch. Check"),
        ("training.epochs=0", "training.epochs cannot be 0. .* greater than or equal to 1"),
        ("training.epochs=true", "training.epochs cannot be True"),
        ("training.rate=nan", "training.rate cannot be nan"),
        ("training.precision=fp16", "'fp32' or 'bf16'"),
        ("data.use=[{scale=[1]}]", "data.use.0.scale cannot be"),
        ("data.use=[{scale=[1,1]}]", "equal bounds"),
        ("model.negatives=3", "no setting model.negatives"),
        ("architecture=other", "architecture cannot be"),
        ("training.epochs.deep=1", "has no training.epochs.deep"),
        ("epochs", "key=value"),
    ],
)
def test_an_invalid_setting_is_named(load_toy_recipe, setting, message):
    with pytest.raises(OptionError, match=message):
        load_toy_recipe(setting)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = ", "not a TOML recipe"),
        ('extends = "r.toml"', "extend each other"),
        ('extends = "x"', "cannot read"),
    ],
)
def test_an_invalid_file_is_named(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "r.toml")


def test_a_recipe_with_a_bom_and_crlf_is_equal(tmp_path, recipe_file, load_toy_recipe):
    (tmp_path / "r.toml").write_text(recipe_file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "r.toml") == load_toy_recipe()
