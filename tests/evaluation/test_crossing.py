import pytest

from mccws.evaluation.crossing import compute_crossing_rate
from mccws.evaluation.matching import compute_word_spans


def make_spans(segmented_text):
    return compute_word_spans(segmented_text.split("|"))


@pytest.mark.parametrize(
    ("predicted", "crossing_count"),
    [("螺蛳粉|真的|很|好吃", 0), ("螺蛳|粉|真|的|很好吃", 0), ("螺蛳|粉真|的|很|好吃", 1), ("螺蛳粉真|的很好|吃", 2)],
)
def test_only_words_that_straddle_a_gold_boundary_cross(predicted, crossing_count):
    assert compute_crossing_rate(make_spans("螺蛳粉|真的|很|好吃"), make_spans(predicted)) == 1000 * crossing_count / 4
