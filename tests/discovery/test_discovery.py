import random

import mccws
from mccws.corpora.schema import get_sentences


def test_discover_finds_a_name_and_leaves_common_phrases(run, bundled, write, sample_corpora):
    rng, names = random.Random(0), ["周不再", "燭龍殿"]
    sentences = get_sentences(sample_corpora[0].train)
    lines = [
        "".join(rng.choice(names) if word in {"我", "他", "她", "我们"} else word for word in words)
        for words in sentences
    ]
    discovered = mccws.discover(lines)
    words = [line.split("\t")[0] for line in discovered]
    assert words[0] in names and {*names} <= {*words} and not {"他们", "一个", "的时候"} & {*words}
    before, after = (
        sum(segmenter.cut(line).count("周不再") for line in lines)
        for segmenter in (bundled, bundled.with_dictionary(discovered))
    )
    assert before < after
    path = write("raw.txt", "\ufeff" + "\r\n\r\n".join(lines + lines[:50]))
    assert run("discover", path)[1].splitlines() == discovered == mccws.discover(path)
    assert mccws.discover([]) == mccws.discover(["", "abc 123"]) == []
