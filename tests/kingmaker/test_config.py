import pytest

from kingmaker.config import load_config
from kingmaker.pipelines.base.errors import KingmakerError


def test_set_overrides_the_recipe(tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("sampling:\n  per_second: 2\n  seed: 5\n  heroes:\n    141: {scenes: {combat: 2}}\n")
    overrides = ["sampling.per_second=1e-1", "sampling.heroes.141.scenes.return=0", "spark.conf.spark.executor.cores=2"]
    config = load_config(recipe, overrides)
    assert (config.sampling.per_second, config.sampling.seed) == (0.1, 5)
    assert config.sampling.heroes[141].scenes == {"combat": 2, "return": 0}
    assert config.spark.conf == {"spark.executor.cores": "2"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sampling.per_secnd=1", "did you mean sampling.per_second"),
        ("per_second=1", "did you mean sampling.per_second"),
        ("sprk.master=local", "did you mean spark.master"),
        ("sampling.per_second=-1", "sampling.per_second"),
        ("lake.test_from=2024-01-01", "set both"),
        ("spark.master", "key=value"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(KingmakerError, match=message):
        load_config(None, [override])
