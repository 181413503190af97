import pytest

from kingmaker.pipelines.base.errors import KingmakerError
from kingmaker.pipelines.games.heroes import HeroNames
from tests import dumps


def test_names_and_ids():
    names = HeroNames("hok", seen={900: "新英雄", 141: "旧名"})
    assert [names.name(141), names.name(141, "zh"), names.name(900), names.name(901)] == [
        "Diaochan",
        "貂蝉",
        "新英雄",
        "901",
    ]
    assert [names.id(text) for text in ("141", "diao chan", "貂蝉", "旧名")] == [141] * 4
    assert HeroNames("lol").id("kaisa") == 145
    with pytest.raises(KingmakerError, match="did you mean Garen"):
        HeroNames("lol").id("Garren")


def test_the_official_list_adds_and_renames(tmp_path):
    entries = [
        {"ename": 141, "cname": "新貂蝉", "id_name": "dc"},
        {"ename": "999", "cname": "某人", "id_name": "mouren"},
    ]
    names = HeroNames("hok", dumps.save(tmp_path / "herolist.json", entries))
    assert [names.name(141), names.name(141, "zh"), names.name(999), names.id("mouren")] == [
        "Diaochan",
        "新貂蝉",
        "Mouren",
        999,
    ]
    with pytest.raises(KingmakerError, match=r"other\.json"):
        HeroNames("hok", dumps.save(tmp_path / "other.json", {"heroes": []}))


def test_the_real_official_list(shared_file):
    names = HeroNames("hok", shared_file("herolist.json"))
    assert (names.id("lianpo"), names.name(549, "zh")) == (105, "心魔六耳")
