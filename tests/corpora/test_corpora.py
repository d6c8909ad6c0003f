import gzip

import numpy as np
import pytest

from mccws import MccwsError
from mccws.corpora.formats.readers import read_sentences
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences
from mccws.text.unicode_tables import build_character_table
from mccws.training.config import Config
from mccws.training.data.encoded_corpus import encode_corpus
from mccws.training.lexicon.build import build_lexicon
from mccws.training.lexicon.word_counts import LexiconSource
from mccws.training.model_spec import build_model_spec
from mccws.training.preparation import prepare_training_data

SENTENCES = [["我", "喜欢", "图书馆"], ["1/2", "好"]]


def format_conllu_rows(*rows):
    return "".join(f"{index}\t{form}" + "\t_" * 8 + "\n" for index, form in rows)


FILES = [
    ("words", "我 喜欢  图书馆\n\n1/2\u3000好\t\n"),
    ("word_pos", "19980101-01-001-002/m 我/r [喜欢/v 图书馆/n]nt\n1/2/m 好/a\n"),
    ("conllu", "# text = x\n" + format_conllu_rows((1, "我"), (2, "喜欢"), (2.1, "空"), ("3-4", "图书馆"), (3, "图书"), (4, "馆")) + "\n" + format_conllu_rows((1, "1/2"), (2, "好"))),
    ("columns", "我 S\n喜 B\n欢 E\n\tS\n图 B\n书 M\n馆 E\n\n\n1\tb\n/\ti\n2\te\n好\ts\n"),
    ("columns", "我 B\n喜 B\n欢 I\n图 B\n书 I\n馆 I\n\n1 x B\n/ x I\n2 x I\n好 x B\n"),
]  # fmt: skip


@pytest.mark.parametrize(("format", "content"), FILES)
@pytest.mark.parametrize(
    ("name", "encoding", "save"),
    [
        ("a.txt", "utf-8", str.encode),
        ("语 料.txt", "utf-8", lambda text: ("\ufeff" + text.replace("\n", "\r\n").rstrip()).encode()),
        ("a.txt", "utf-8", lambda text: text.replace("\n", "\r").encode()),
        ("a.txt", "utf-8", lambda text: text.replace("\n", "\r\ufeff").encode()),
        ("a.gz", "gb18030", lambda text: gzip.compress(text.encode("gb18030"))),
        ("a.txt", "utf-16", lambda text: text.encode("utf-16")),
    ],
)
def test_readers_accept_published_encodings_and_line_endings(write, format, content, name, encoding, save):
    assert [words for _, words in read_sentences(write(name, save(content)), format, encoding)] == SENTENCES


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("words", "good\n" * 40_000 + "中文", r":40001: this is not utf-8.*encoding"),
        ("words", "a B\nb E\n\n" * 9, ":1: .*saw the columns of a table in 'a B'"),
        ("words", format_conllu_rows((1, "a"), (2, "b")) * 9, ":1: .*saw the columns of a table.*conllu"),
        ("words", "a/n b/v\n" * 10, ":1: .*saw the separator '/'.*word_pos"),
        ("word_pos", "a/n\na/n b\n", r":2: expected word/tag, not 'b'"),
        ("conllu", format_conllu_rows((1, "a")) + "2\tb\n", ":2: expected a CoNLL-U row"),
        ("conllu", format_conllu_rows((1, "a"), (3, "b")), ":2: expected word 2"),
        ("columns", "a S\nb\n", ":2: expected a character and its tag"),
        ("columns", "a S\nb B-NAME\n", ":2: unknown tag"),
        ("columns", "a S\nb E\n", ":2: the tag E continues"),
        ("columns", "a B\nb M\nc S\n", ":3: the tag S starts"),
        ("columns", "a B\nb M\n", ":2: the sentence ends inside"),
    ],
    ids=range(12),
)
def test_bad_rows_name_their_line(write, format, content, message):
    with pytest.raises(MccwsError, match=r"a\.txt" + message):
        list(read_sentences(write("a.txt", content.encode("gb18030")), format))


def test_parts_of_speech_between_spaces_are_not_words(write):
    with pytest.raises(MccwsError, match=r"a\.txt:1: .*saw the columns of a table"):
        list(read_sentences(write("a.txt", "我 r 爱 v 书 n\n" * 9), "words"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "corpora:\n  a:\n    format: words\n    trian: x\n",
            ":4: unknown key 'corpora.a.trian'; did you mean 'train'",
        ),
        ("corpora:\n  a: {format: words, train: x}\n  a: {format: words, train: y}\n", ":3: the key 'a' is repeated"),
        ("corpora:\n  a:\n    format: words\n", ":2: the key 'corpora.a.train' is missing"),
        ("corpora:\n  a:\n    format: xml\n    train: x\n", ":3: corpora.a.format: .*'words'"),
        ("corpora:\n  a: {format: words, train: x, weight: -1}\n", ":2: corpora.a.weight"),
        ("corpora:\n  a: {format: words, train: x}\ngroups: {g: [b]}\n", ":3: .*names 'b'"),
        ("corpora:\n  a: b: c\n", ":2: not valid YAML"),
        ("corpora: &a [*a]\n", ":1: too large"),
        ("", ":1: the key 'corpora' is missing"),
    ],
)
def test_bad_manifests_name_the_key(write, content, message):
    with pytest.raises(MccwsError, match=r"m\.yaml" + message):
        read_manifest(write("m.yaml", content))


def test_the_public_manifest_describes_the_ten_and_the_groups():
    manifest = read_manifest(None)
    assert [len(manifest.select(group)) for group in (None, "ten", "sighan2005", "sighan2008", "pku,ten")] == [
        10,
        10,
        4,
        5,
        10,
    ]
    for entry in (manifest.corpora[name] for name in manifest.select(None)):
        assert entry.credit and entry.licence and entry.test and all(file.hash for (file,) in entry.sources.values())
    with pytest.raises(MccwsError, match=r"unknown corpus 'x'.*pku"):
        manifest.select("x")


def test_the_cache_follows_content_and_the_tail_is_held_out(write):
    manifest = read_manifest(write("m.yaml", "corpora:\n  no: {format: words, train: a.txt, weight: 1e-3}\n"))
    for word in ("甲", "乙"):
        write("a.txt", "".join(f"{word} {index}\n" for index in range(100)))
        corpus = Registry(manifest).load_corpus("no")
        assert get_sentences(corpus.train) + get_sentences(corpus.dev) == [[word, str(index)] for index in range(100)]
        assert (len(corpus.dev), corpus.weight) == (5, 0.001)


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no such file"), (" \n\n", "contains no words"), ("好", "too few")]
)
def test_unusable_corpora(write, content, message):
    if content:
        write("a.txt", content)
    with pytest.raises(MccwsError, match=rf"a\.txt: .*{message}"):
        Registry(read_manifest(write("m.yaml", "corpora: {a: {format: words, train: a.txt}}"))).load_corpus("a")


def test_batch_sampling_is_seeded_weighted_and_wrapped_in_markers(sample_corpora):
    corpora = [
        type(corpus)(**vars(corpus) | {"weight": weight})
        for corpus, weight in zip(sample_corpora, (1, 1, 4), strict=True)
    ]
    config = Config(passes=3, jieba_dictionary=False, bucket_by_length=True)
    samplers = [
        prepare_training_data(corpora, config, build_model_spec(corpora, config), seed).sampler for seed in (0, 0, 1)
    ]
    batches, same_seed_batches, other_seed_batches = (
        [sampler.make_batch(index).features for index in range(len(sampler))] for sampler in samplers
    )
    assert all(
        np.array_equal(left.tokens, right.tokens) for left, right in zip(batches, same_seed_batches, strict=True)
    )
    assert not np.array_equal(batches[0].tokens, other_seed_batches[0].tokens)
    for batch in batches:
        assert (batch.tokens[:, 0] == 1 + 2 * batch.criteria).all() and (
            batch.tokens[:, -1] == 2 + 2 * batch.criteria
        ).all()
    assert all((samplers[0].make_batch(index).allowed.sum(axis=1) == 1).all() for index in range(len(batches)))
    counts = np.bincount(np.concatenate([batch.criteria for batch in batches]))
    np.testing.assert_allclose(counts / counts.sum(), [1 / 6, 1 / 6, 4 / 6], atol=0.01)


def test_lexicon_features_are_out_of_fold_and_exclude_dev_words(write):
    write("train.txt", "甲乙 丙丁\n" + "子丑 丙丁\n" * 9)
    write("dev.txt", "寅卯\n")
    corpus = Registry(
        read_manifest(write("m.yaml", "corpora: {a: {format: words, train: train.txt, dev: dev.txt}}"))
    ).load_corpus("a")
    lexicon = build_lexicon(
        [LexiconSource(*(encode_corpus(build_character_table(), split) for split in (corpus.train, corpus.dev)), None)],
        None,
        False,
    )
    assert np.count_nonzero(lexicon.training_categories, axis=0).tolist() == [2] + [3] * 9 + [0, 3]
    assert np.count_nonzero(lexicon.final_categories) == len(lexicon.words) == 3


def test_the_real_test_sets_have_their_published_sizes(shared):
    registry = Registry(read_manifest(shared / "corpora" / "manifest.yaml"))
    sizes = {"pku": 104_372, "as": 122_610, "cityu": 40_936, "udc": 12_012, "wtb": 1_860, "zx": 34_355}
    assert {name: sum(map(len, get_sentences(registry.read(name, "test")))) for name in sizes} == sizes
