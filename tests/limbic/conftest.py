import pytest

from tests.limbic.pupil import Pupil


@pytest.fixture
def pupils():
    """Call it for a Pupil whose store is closed after the test."""
    made = []

    def make(*arguments, **options):
        made.append(Pupil(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.training.close()


@pytest.fixture
def pupil(pupils):
    return pupils()
