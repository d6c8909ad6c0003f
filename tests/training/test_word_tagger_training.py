import random

import numpy as np
import pytest

import mccws
from mccws.corpora.formats.readers import parse_lines
from mccws.corpora.formats.sentence import FileFormat
from mccws.runtime.word_tagging.decoding import compile_word_tagger
from mccws.runtime.word_tagging.model import NAME_TAG_SET, PARTS_OF_SPEECH, load_word_tagger, save_word_tagger
from mccws.training.word_tagging.pipeline import train_word_tagger
from mccws.training.word_tagging.projection import build_tagged_corpus, join_names, project_labels


def parse(*lines):
    return [*parse_lines(enumerate(lines, 1), FileFormat("word_pos"))]


def test_surnames_and_bracketed_names_are_joined():
    [sentence] = parse("任/nr 向军/nr 范/nr 春生/nr 在/p [中央/n 电台/n]nt [春节/t 晚会/n]nz 克林顿/nr 希拉里/nr")
    assert (
        " ".join(map("/".join, join_names(sentence)))
        == "任向军/nr 范春生/nr 在/p 中央电台/nt 春节/t 晚会/n 克林顿/nr 希拉里/nr"
    )


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("王 小明 参观 中央 电台 人工 智能", "nr:B-nr nr:E-nr v:O n:B-nt n:E-nt b:O n:O"),
        ("王小明 参观 中央电台 人工智能", "nr:O v:O nt:O n:O"),
        ("王 小 明 参 观中央 电台 人工智能", "nr:B-nr nr:M-nr nr:E-nr ?:O ?:? n:? n:O"),
    ],
)
def test_labels_are_projected_onto_other_words(cut, expected):
    corpus = build_tagged_corpus(parse("王/nr 小明/nr 参观/v [中央/n 电台/n]nt 人工/b 智能/n"))
    offsets = np.cumsum([0, *map(len, cut.split())])
    _, tag_masks, name_masks = project_labels(corpus, np.column_stack([offsets[:-1], offsets[1:]]))
    tags, names = (
        {1 << index: name for index, name in enumerate(names)} | {-1: "?"}
        for names in (PARTS_OF_SPEECH, NAME_TAG_SET.names)
    )
    assert " ".join(f"{tags[tag]}:{names[name]}" for tag, name in zip(tag_masks, name_masks, strict=True)) == expected


def test_a_trained_tagger_learns_tags_and_names_and_can_be_saved(bundled, tmp_path):
    rng = random.Random(0)
    parts = [
        ["王/nr 小明/nr", "李/nr 红/nr", "我们/r"],
        ["研究/v", "参观/v"],
        ["[中央/n 电台/n]nt", "历史/n"],
        ["的/u 研究/vn 。/w", "。/w"],
    ]
    corpus = build_tagged_corpus(parse(*(" ".join(map(rng.choice, parts)) for _ in range(300))))
    save_word_tagger(train_word_tagger(corpus, [(bundled, "ctb")], corpus.text.split()), tmp_path / "tagger")
    tagger = mccws.WordTagger(bundled, compile_word_tagger(load_word_tagger(tmp_path / "tagger")))
    spans = tagger.tag("王小明研究中央电台的研究。", "pku")
    assert " ".join(f"{span.text}/{span.label}" for span in spans) == "王小明/nr 研究/v 中央电台/nt 的/u 研究/vn 。/w"
