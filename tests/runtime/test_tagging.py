import json
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mccws
from mccws import MccwsError, Span
from mccws.corpora.formats.readers import read_file
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.evaluation.corpus_scores import score_corpora
from mccws.evaluation.span_scores import score_spans
from mccws.text.tags import ENTITIES, TagSet
from mccws.training.config import Config
from mccws.training.config.presets import DEFAULTS_BEFORE_MUON
from mccws.training.loop import train

SMALL = DEFAULTS_BEFORE_MUON | {
    "units": 16,
    "character_width": 16,
    "passes": 8,
    "evaluations": 2,
    "jieba_dictionary": False,
}
NAMES, CITIES, FIRMS = ["王明", "李小华", "张伟", "赵"], ["北京", "上海", "呼和浩特"], ["青禾公司", "Nova集团"]


def generate_columns(rng, types, scheme, sentences=120):
    rows = []
    for _ in range(sentences):
        parts = [
            (NAMES, "PER"),
            (["在", "去了"], ""),
            (CITIES, "LOC"),
            (["的", "，来到"], ""),
            (FIRMS, "ORG"),
            (["。"], ""),
        ]
        for choices, label in parts[: rng.choice([3, 6])]:
            word = rng.choice(choices)
            position_tags = scheme[3] if len(word) == 1 else scheme[0] + scheme[1] * (len(word) - 2) + scheme[2]
            rows += [
                f"{character} {position_tag}-{label}" if label in types else f"{character} O"
                for character, position_tag in zip(word, position_tags, strict=True)
            ]
        rows.append("")
    return "\n".join(rows)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A model of two corpora that differ in their types and in their schemes."""
    directory, rng = tmp_path_factory.mktemp("entities"), random.Random(0)
    (directory / "people.txt").write_text(generate_columns(rng, ("PER", "LOC"), "BIIB"), "utf-8")
    (directory / "firms.txt").write_text(generate_columns(rng, ("LOC", "ORG"), "BMES"), "utf-8")
    corpora = {name: {"format": "columns", "train": f"{name}.txt", "test_share": 0.2} for name in ("people", "firms")}
    (directory / "m.yaml").write_text(json.dumps({"corpora": corpora}))
    train(Registry(read_manifest(directory / "m.yaml")).load_corpora([*corpora]), Config(**SMALL), directory / "model")
    return directory


@pytest.fixture(scope="module")
def tagger(directory):
    return mccws.load_tagger(directory / "model")


def test_each_criterion_gives_its_own_types(tagger):
    text = "\n 李小华在呼和 浩特的青禾公司。"
    assert (tagger.task, tagger.labels(), tagger.labels("firms")) == ("entities", ("LOC", "PER"), ("LOC", "ORG"))
    assert [span[:4] for span in tagger.tag(text)] == [("李小华", 2, 5, "PER"), ("呼和 浩特", 6, 11, "LOC")]
    assert [span[:4] for span in tagger.tag(text, "firms")] == [
        ("呼和 浩特", 6, 11, "LOC"),
        ("青禾公司", 12, 16, "ORG"),
    ]
    assert all(0.5 < span.confidence <= 1 for span in tagger.tag(text))
    assert pickle.loads(pickle.dumps(tagger)).tag(text) == tagger.tag(text)


@given(
    st.lists(st.text("王明北京呼和浩特在的。Nova集团 \n\r\u2028👍🏽\ud83d", max_size=30), max_size=4),
    st.sampled_from(["people", "firms"]),
)
def test_any_text_gives_ordered_spans_of_itself_whatever_the_batch(tagger, texts, criterion):
    for text, spans in zip(texts, tagger.tag_many(texts, criterion), strict=True):
        single_spans = tagger.tag(text, criterion)
        assert [span[:4] for span in spans] == [span[:4] for span in single_spans]
        assert [span.confidence for span in spans] == pytest.approx([span.confidence for span in single_spans])
        offsets = [offset for span in spans for offset in (span.start, span.end)]
        assert offsets == sorted(offsets)
        for span in spans:
            assert text[span.start : span.end] == span.text == span.text.strip() != ""
            assert not {*"\r\n"} & {*span.text} and span.label in tagger.labels(criterion)


def test_unlikely_entities_are_omitted_by_default(tagger):
    rng = random.Random(0)
    text = "\n".join("".join(rng.choices("王明李小华北京呼和浩特在的。", k=8)) for _ in range(200))
    all_spans, default_spans = tagger.tag(text, threshold=0), tagger.tag(text)
    assert default_spans == [span for span in all_spans if span.confidence >= 0.45] and 0 < len(default_spans) < len(
        all_spans
    )


def test_invalid_transitions_are_masked():
    tags = TagSet(ENTITIES, (("A", "B"),))
    successors = {
        name: {tags.names[index] for index in np.flatnonzero(row)}
        for name, row in zip(tags.names, tags.allowed_transitions, strict=True)
    }
    assert successors["B-A"] == successors["M-A"] == {"M-A", "E-A"}
    assert successors["O"] == successors["E-B"] == successors["S-A"] == {"B-A", "S-A", "B-B", "S-B", "O"}


def test_the_commands_tag_and_evaluate(run, directory, write):
    model, text = ("--model", directory / "model"), write("a.txt", "\ufeff王明在北京\r\n\r\n")
    first, blank = map(json.loads, run("tag", *model, text)[1].splitlines())
    assert [(span["start"], span["end"], span["label"]) for span in first["spans"]] == [(0, 2, "PER"), (3, 5, "LOC")]
    assert first["text"] == "王明在北京" and blank == {"text": "", "spans": []}
    assert run("tag", *model, "--format", "text", "--criterion", "firms", text)[1] == "北京/LOC\n\n"
    scores = json.loads(run("evaluate", *model, "--manifest", directory / "m.yaml", "--json")[1])
    assert scores["people"]["f1"] == 100 and scores["people"]["types"]["PER"]["support"] == 24
    assert "micro average" in run("evaluate", *model, "--manifest", directory / "m.yaml")[1]


def test_tagging_does_not_import_torch(python, directory):
    script = (
        f"import sys, mccws; mccws.load_tagger({str(directory / 'model')!r}).tag('a'); sys.exit('torch' in sys.modules)"
    )
    assert python("-c", script).returncode == 0


def test_a_model_or_corpus_of_another_task_is_rejected(
    run, directory, sample_model, write, tmp_path, tagger, monkeypatch
):
    assert "use `mccws tag`" in run("segment", "--model", directory / "model")[2]
    assert "use `mccws segment`" in run("tag", "--model", sample_model)[2]
    assert "it marks entities" in run("evaluate", "--manifest", directory / "m.yaml", "--criterion", "pku")[2]
    write("words.txt", "我 好\n你 好\n")
    mixed = write(
        "m.yaml",
        f"corpora: {{a: {{format: words, train: words.txt}}, b: {{format: columns, train: {directory}/firms.txt}}}}",
    )
    assert "a marks words and b marks entities" in run("train", "--manifest", mixed, "--out", tmp_path / "out")[2]
    assert "come from word_pos" in run("train", "--manifest", mixed, "--pos", "--out", tmp_path / "out")[2]
    monkeypatch.setattr("mccws.runtime.tagger.MAX_LATTICE_SIZE", 130)
    with pytest.raises(MccwsError, match="lines of at most 10 characters"):
        tagger.tag("好" * 11)


def test_parts_of_speech_are_learned_with_the_words(run, pos_manifest, write, tmp_path):
    config, out = write("c.yaml", json.dumps(SMALL)), tmp_path / "model"
    assert run("train", "--manifest", pos_manifest, "--pos", "--config", config, "--out", out)[0] == 0
    scores = json.loads(run("evaluate", "--model", out, "--manifest", pos_manifest, "--json")[1])["toy"]
    assert scores["f1"] > 70 and {"-LRB-", "Vg", "vg"} <= scores["types"].keys()
    words = [span.text for span in mccws.load_tagger(out).tag("我们 看https://example.org/a，好")]
    assert "".join(words) == "我们看https://example.org/a，好" and "https://example.org/a" in words


def test_the_held_out_fraction_is_in_neither_train_nor_dev(pos_manifest, pos_corpora):
    test = Registry(read_manifest(pos_manifest), pos=True).read("toy", "test")
    lines = [*pos_corpora[0].train["line"], *pos_corpora[0].dev["line"], *test["line"]]
    assert lines == [*range(1, len(lines) + 1)] and len(test) == round(len(lines) / 10)


def test_scores_are_strict():
    predicted = [Span("", 0, 2, "PER", 1), Span("", 3, 4, "LOC", 1), Span("", 5, 6, "PER", 1)]
    micro, types = score_spans([["王明", "在", "北京", "赵"]], [["PER", "", "LOC", "ORG"]], [predicted])
    assert micro == pytest.approx((100 / 3, 100 / 3, 100 / 3, 3))
    assert types == {"LOC": (0, 0, 0, 1), "ORG": (0, 0, 0, 1), "PER": pytest.approx((50, 100, 200 / 3, 1))}


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER O B-LOC B-LOC",
        "B-PER E-PER O S-LOC S-LOC",
        "b-per e-per o s-loc s-loc",
        "B_PER L_PER O U_LOC U_LOC",
    ],
)
def test_every_scheme_gives_the_same_entities(write, tags):
    path = write(
        "a.txt",
        "-DOCSTART- O\n\n"
        + "".join(f"{character}\t{tag}\r\n" for character, tag in zip("王明在京沪", tags.split(), strict=True)),
    )
    assert [sentence[1:3] for sentence in read_file(path, "columns")] == [
        (["王明", "在", "京", "沪"], ["PER", "", "LOC", "LOC"])
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a O\nb X-PER\n", ":2: unknown tag 'X-PER'"),
        ("a O\nb İ-PER\n", ":2: unknown tag"),
        ("a x O\nx O\n", ":2: expected 3 columns"),
        ("a B-PER\nb O\n\nc U-PER\nd L-PER\n", r":2: .*\(line 5 has L-PER, so ends are marked"),
        ("a O\nb B\n", ":2: unknown tag 'B'"),
        ("a O\nb I-PER\n", ":2: the tag I-PER continues an entity, but no B"),
        ("a B-LOC\nb I-PER\n", ":2: the tag I-PER continues an entity of the type LOC"),
        ("a B-PER\nb O\n\nc B-PER\nd E-PER\n", ":2: the tag O is outside, but the entity before it has no E"),
        ("a B-PER\nb M-PER\n\nc O\n", ":2: the sentence ends inside an entity"),
    ],
)
def test_bad_tags_name_their_line(write, content, message):
    with pytest.raises(MccwsError, match=r"a\.txt" + message):
        list(read_file(write("a.txt", content), "columns"))


def test_an_entity_across_a_sentence_break_is_joined_and_reported(write):
    write("a.txt", "甲 B-ORG\n。 M-ORG\n\n乙 E-ORG\n好 O\n\n好 O\n")
    registry = Registry(read_manifest(write("m.yaml", "corpora: {a: {format: columns, train: a.txt}}")))
    assert [*registry.read("a", "train")["words"]] == [["甲。乙", "好"], ["好"]]
    (warning,) = registry.list_warnings(["a"])
    assert "a.txt" in warning and "line 4" in warning


def test_the_peoples_daily_is_read_as_published(shared):
    tags = {
        tag
        for sentence in read_file(shared / "corpora/pku/199801.pos.txt.gz", "word_pos", "gb18030")
        for tag in sentence.labels
    }
    assert {"n", "nt", "Vg"} <= tags and len(tags) < 50 and all(map(str.isalpha, tags))


def test_the_dev_f1_of_training_is_that_of_evaluate(directory, tmp_path, monkeypatch):
    monkeypatch.setattr("mccws.runtime.tagger.ENTITY_THRESHOLD", 0.8)
    registry = Registry(read_manifest(directory / "m.yaml"))
    config = Config(**SMALL | {"passes": 1, "evaluations": 1, "entity_swap_ratio": 1})
    dev_f1 = train(registry.load_corpora(["people"]), config, tmp_path).history[-1]["dev_f1"]["people"]

    def evaluate():
        return score_corpora(mccws.load_tagger(tmp_path), registry, ["people"], dev=True)["people"]["f1"]

    assert dev_f1 == pytest.approx(evaluate())
    monkeypatch.setattr("mccws.runtime.tagger.ENTITY_THRESHOLD", 0)
    assert dev_f1 != pytest.approx(evaluate())
