"""`annotate status` warns from three unchanged assisted tasks, if they are 80% of a person's."""

import pytest

from tests.annotate.samples import fill
from tests.annotate.team import GOOD, OTHER_READING


@pytest.mark.parametrize(("unchanged", "tasks", "warns"), [(2, 2, False), (3, 3, True), (4, 5, True)])
def test_the_warning_starts_at_its_limits(stand_in_team, store, cli, unchanged, tasks, warns):
    fill(store, tasks)
    stand_in_team.push("a")
    for number in range(tasks):
        stand_in_team.submit("a", GOOD if number < unchanged else OTHER_READING)
    stand_in_team.run("pull")
    said = f"a submitted {unchanged} of {tasks} assisted tasks without any change"
    assert (said in cli("annotate", "status").out) == warns
