"""Learn a log's partitions at once, and merge what was learned.

1. A census of each partition finds the features, the actions and a sample of the rows.
2. The policy learns that *opening* sample as usual, and comes to know all that the census found.
3. Copies of it, whose slots and scales stand still, learn the other rows. Their results add up.
"""

from bandwright.offline.course import Course
from bandwright.offline.merging.averages import Averaging
from bandwright.offline.merging.method import Method
from bandwright.offline.merging.ridge import RidgeSums


def learned_apart(course: Course) -> bool:
    """Learn all but the held-out rows; or change nothing, if no merge would be sound."""
    mimics = course.lots.fitted > 0  # so its model will come from the ensemble
    return any(kind(course).learn() for kind in ([Method] if mimics else [RidgeSums, Averaging]))
