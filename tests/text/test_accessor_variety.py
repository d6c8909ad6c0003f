from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mccws.text.accessor_variety import count_ngrams
from mccws.text.normalization import decode_utf32, to_code_points


@given(st.lists(st.text("甲乙丙𠮷", max_size=12), max_size=6), st.integers(1, 3))
def test_accessor_variety_is_equal_to_a_naive_count(sentences, threshold):
    before, after = defaultdict(list), defaultdict(list)
    for index, sentence in enumerate(sentences):
        for start in range(len(sentence)):
            for end in range(start + 1, min(start + 5, len(sentence)) + 1):
                before[sentence[start:end]].append(sentence[start - 1] if start else index)
                after[sentence[start:end]].append(sentence[end:][:1] or index)
    expected = {ngram: (len(before[ngram]), len({*before[ngram]}), len({*after[ngram]})) for ngram in before}
    text = to_code_points("\n".join(sentences)).astype(np.int32)
    discovered = zip(*count_ngrams(text, least_variety=threshold), strict=True)
    assert sorted((decode_utf32(text[start : start + length]), *rest) for start, length, *rest in discovered) == sorted(
        (ngram, *counts) for ngram, counts in expected.items() if min(counts) >= threshold
    )
