"""The simulation can fail. `make soak` plants every bug; here is one, to keep the means working."""

import pytest

from soak import plants


@pytest.mark.parametrize("plant", plants.load().values(), ids=lambda plant: plant.name)
def test_each_bug_still_has_its_place_in_the_source(plant):
    assert plant.spoil() != (plants.SOURCES / plant.file).read_text()


def test_a_planted_bug_is_caught():
    assert plants.catch(plants.load()["quota-is-never-given-back"], range(1, 10))
