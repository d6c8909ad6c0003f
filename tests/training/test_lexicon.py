"""The lexicon: word counts, out-of-fold variants, word lists, the cross-corpus score and label counts."""

import random
from collections import Counter, defaultdict
from itertools import accumulate, batched
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mccws
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.evaluation.corpus_scores import score_corpus
from mccws.features import lexicon
from mccws.features.word_index import build_word_index
from mccws.jit.static_hash_table import build_static_table, hash_spans
from mccws.model.serialization import load_model
from mccws.text.boundaries import BOUNDARY, NO_BOUNDARY, UNKNOWN
from mccws.training.config.resolution import resolve_config
from mccws.training.data.encoded_corpus import EncodedCorpus
from mccws.training.fine_tuning.transfer import FineTuningSource
from mccws.training.lexicon.build import (
    build_lexicon,
    deduplicate_rows,
    get_leave_one_corpus_out_variant,
    get_no_own_corpus_variant,
    get_out_of_fold_variant,
)
from mccws.training.lexicon.cross_corpus_score import (
    compute_cross_corpus_features,
    compute_log_odds_terms,
    quantize_cross_corpus_score,
)
from mccws.training.lexicon.label_counts import find_most_frequent_labels
from mccws.training.lexicon.shared_text import find_overlapping_corpora
from mccws.training.lexicon.transfer import transfer_lexicon
from mccws.training.lexicon.word_counts import LexiconSource, count_word_occurrences, mask_word_list_entries
from mccws.training.loop import train

FOLD_COUNT, DEV_VARIANT, FINAL_VARIANT = 10, 10, 11
CATEGORY_SHAPE = (8, 8, 4)  # corpus status, cross-corpus score, dictionary frequency level
TINY_CONFIG = Path(__file__).parents[1] / "format_2" / "config.yaml"


def encode_corpus(sentences, labels=(), unknown_offsets=()):
    """`labels` has an id for each word. The boundaries at `unknown_offsets` are unlabeled."""
    words = [word for sentence in sentences for word in sentence]
    codes = np.array([*map(ord, "".join(words))], np.int32)
    boundaries = np.full(len(codes) + 1, NO_BOUNDARY, np.int8)
    boundaries[[*accumulate(map(len, words), initial=0)]] = BOUNDARY
    boundaries[[*unknown_offsets]] = UNKNOWN
    offsets = np.array([*accumulate((len("".join(sentence)) for sentence in sentences), initial=0)])
    character_labels = [label for label, word in zip(labels, words, strict=False) for _ in word]
    return EncodedCorpus(codes, boundaries, offsets, np.array(character_labels, np.int16))


def make_source(train_sentences, dev_sentences=(["。"],), word_list=()):
    encoded_list = encode_corpus([[word] for word in word_list]) if word_list else None
    return LexiconSource(encode_corpus(train_sentences), encode_corpus(dev_sentences), encoded_list)


def make_words(count, first_code=0x4E00):
    """Two-character words with no character in common."""
    return [chr(code) + chr(code + 1) for code in range(first_code, first_code + 2 * count, 2)]


def get_rows(entries, words):
    """The row of each word in hash table entries, or 0."""
    rows = {entry >> 24: (entry & 0xFFFFFF) >> 1 for entry in entries.tolist()}
    hashes = hash_spans(*encode_corpus([words]).words()).tolist()
    return {word: rows.get(word_hash >> 24, 0) for word, word_hash in zip(words, hashes, strict=True)}


def unpack_category(category):
    return tuple(map(int, np.unravel_index(category, CATEGORY_SHAPE)))


def assign_folds(sentences):
    offsets = [*accumulate((len("".join(sentence)) for sentence in sentences), initial=0)]
    return [offset * FOLD_COUNT // offsets[-1] for offset in offsets[:-1]]


def count_words(source, words):
    index = build_word_index([encode_corpus([words]).words()])
    return count_word_occurrences(index, build_static_table(index.entries), source), get_rows(index.entries, words)


def get_expected_status(word_count, occurrence_count, in_word_list):
    if word_count == 0 and in_word_list:
        return lexicon.IN_WORD_LIST_BUT_SPLIT if occurrence_count else lexicon.IN_WORD_LIST
    if word_count == 0:
        return lexicon.ALWAYS_SPLIT if occurrence_count else lexicon.UNSEEN
    if 10 * word_count < 3 * occurrence_count:
        return lexicon.SELDOM_WORD
    if 10 * word_count < 8 * occurrence_count:
        return lexicon.OFTEN_WORD
    return lexicon.COMMON_WORD if word_count >= 3 else lexicon.RARE_WORD


def test_manifest_word_list_reaches_the_saved_model_and_is_in_vocabulary(write, tmp_path):
    write("train.txt", "我们 明天 去 图书馆\n他们 喜欢 看 书\n" * 20)
    write("dev.txt", "我们 喜欢 螺蛳粉\n")
    write("test.txt", "我们 喜欢 青禾云盘 奶茶\n")
    write("words.txt", "青禾云盘\n螺蛳粉\n天去\n我们\n")
    paths = "format: words, train: train.txt, dev: dev.txt, test: test.txt"
    manifest_path = write("manifest.yaml", f"corpora: {{listed: {{{paths}, lexicon: words.txt}}, plain: {{{paths}}}}}")
    registry, output_directory = Registry(read_manifest(manifest_path)), tmp_path / "model"
    train(registry.load_corpora(["listed", "plain"]), resolve_config(path=TINY_CONFIG), output_directory, device="cpu")

    vocabulary = load_model(output_directory).vocabulary
    rows = get_rows(vocabulary.words, ["青禾云盘", "螺蛳粉", "天去", "我们", "奶茶"])
    assert {
        word: [unpack_category(category)[0] for category in vocabulary.categories[row]] for word, row in rows.items()
    } == {
        "青禾云盘": [lexicon.IN_WORD_LIST, lexicon.UNSEEN],
        "螺蛳粉": [lexicon.IN_WORD_LIST, lexicon.UNSEEN],
        "天去": [lexicon.IN_WORD_LIST_BUT_SPLIT, lexicon.ALWAYS_SPLIT],
        "我们": [lexicon.COMMON_WORD, lexicon.COMMON_WORD],
        "奶茶": [lexicon.UNSEEN, lexicon.UNSEEN],
    }
    segmenter = mccws.load(output_directory)
    for name, dev, expected in [
        ("listed", False, 25),
        ("plain", False, 50),
        ("listed", True, 0),
        ("plain", True, 100 / 3),
    ]:
        assert score_corpus(segmenter, registry, name, criterion=name, dev=dev).oov_rate == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_word_counts_and_statuses_match_a_brute_force_count(seed):
    rng = random.Random(seed)
    words = sorted({"".join(rng.choices("天地人山水火木金", k=rng.choice([1, 2, 2, 3, 4, 10]))) for _ in range(150)})
    frequencies = [rng.choice([0, 1, 1, 10]) for _ in words]
    sentences = [rng.choices(words, frequencies, k=rng.randint(1, 8)) for _ in range(120)]
    train_sentences, dev_sentences, word_list = sentences[:100], sentences[100:], rng.sample(words, 50)
    word_counts, occurrence_counts = Counter(), Counter()  # Keyed by (string, fold); dev is one more fold.
    for sentence, fold in zip(sentences, assign_folds(train_sentences) + [DEV_VARIANT] * 20, strict=True):
        text = "".join(sentence)
        word_counts.update((word, fold) for word in sentence)
        occurrence_counts.update((text[start:end], fold) for end in range(len(text) + 1) for start in range(end))

    counts, rows = count_words(make_source(train_sentences, dev_sentences, word_list), words)
    list_counts, statuses = (
        dict(zip(counts.word_list_rows.tolist(), counts.word_list_counts.tolist(), strict=True)),
        set(),
    )
    for word in (word for word in words if len(word) > 1):
        for variant in range(FINAL_VARIANT + 1):
            folds = [fold for fold in range(FOLD_COUNT) if fold != variant]
            totals = [sum(counter[word, fold] for fold in folds) for counter in (word_counts, occurrence_counts)]
            expected = get_expected_status(*totals, word in word_list)
            assert counts.statuses[variant, rows[word]] == expected, (word, variant)
            statuses.add(expected)
        assert counts.totals[:, rows[word]].tolist() == totals
        expected_counts = [word_counts[word, fold] for fold in range(DEV_VARIANT + 1)] if word in word_list else None
        assert list_counts.get(rows[word]) == expected_counts
    assert len(statuses) == CATEGORY_SHAPE[0]


@pytest.mark.parametrize(
    ("sentence", "unknown_offsets", "expected_totals"),
    [
        (["我", "明天", "去"], [], [1, 1]),
        (["我", "明天", "去"], [1], [0, 0]),
        (["我", "明天", "去"], [2], [0, 0]),
        (["我", "明天", "去"], [3], [0, 0]),
        (["我", "明", "天", "去"], [1, 3], [0, 1]),
        (["我明天", "去"], [3], [0, 1]),
        (["我", "明天去"], [1], [0, 1]),
    ],
)
def test_partly_labeled_occurrence_counts_only_if_its_labels_decide_it(sentence, unknown_offsets, expected_totals):
    source = LexiconSource(encode_corpus([sentence], unknown_offsets=unknown_offsets), encode_corpus([["。"]]), None)
    counts, rows = count_words(source, ["明天"])
    assert counts.totals[:, rows["明天"]].tolist() == expected_totals


def test_variants_exclude_their_own_fold_and_corpus():
    """Each fold of each corpus is one sentence, with a word that occurs nowhere else."""
    unique_words = [make_words(FOLD_COUNT), make_words(FOLD_COUNT, 0x5000)]
    sources = [make_source([["我们", word] for word in words], [["奶茶"]]) for words in unique_words]
    built = build_lexicon(sources, None, with_leave_one_corpus_out=True)
    rows = get_rows(built.words, ["我们", "奶茶", *unique_words[0], *unique_words[1]])
    assert rows["奶茶"] == 0

    for criterion, other in [(0, 1), (1, 0)]:
        variants = get_out_of_fold_variant(criterion, sources[criterion].train.fold_indices())
        no_own_corpus, no_other_corpus = (
            get_no_own_corpus_variant(criterion, 2),
            get_leave_one_corpus_out_variant(criterion, other, 2),
        )
        for fold, word in enumerate(unique_words[criterion]):
            expected = [(lexicon.UNSEEN if index == fold else lexicon.RARE_WORD, 0, 0) for index in range(FOLD_COUNT)]
            assert [*map(unpack_category, built.training_categories[rows[word], variants])] == expected
            assert built.training_categories[rows[word], no_own_corpus] == 0
            for categories in (built.dev_categories, built.final_categories):
                assert unpack_category(categories[rows[word], criterion]) == (lexicon.RARE_WORD, 0, 0)
        for word in unique_words[other]:
            status, score, _ = unpack_category(built.final_categories[rows[word], criterion])
            assert status == lexicon.UNSEEN and score > 0
            assert built.training_categories[rows[word], no_own_corpus] == built.final_categories[rows[word], criterion]
            assert built.training_categories[rows[word], no_other_corpus] == 0
        statuses = {unpack_category(category)[0] for category in built.training_categories[rows["我们"], variants]}
        assert statuses == {lexicon.COMMON_WORD}


@pytest.mark.parametrize("words_per_line", [3, 5, 25])
@pytest.mark.parametrize("has_word_list", [False, True])
def test_text_in_two_corpora_is_still_out_of_vocabulary_in_its_fold(words_per_line, has_word_list):
    """Each fold of corpus 0 is a sentence of unique words. Corpus 1 has them with other line breaks, and one more word."""
    words = make_words(5 * FOLD_COUNT)
    sentences, lines = [*batched(words, 5)], [*batched(words, words_per_line), ["我", "要", "喝", "奶茶"]]
    sources = [make_source(sentences), make_source(lines, word_list=words * has_word_list)]
    result = build_lexicon(sources, None, with_leave_one_corpus_out=False)
    rows = get_rows(result.words, [*words, "奶茶"])
    for fold, sentence in enumerate(sentences):
        assert not result.training_categories[[rows[word] for word in sentence], fold].any()
    assert result.final_categories[[*rows.values()], 0].all()


def test_leaving_a_corpus_out_also_leaves_out_its_copy():
    words = make_words(50)
    sources = [make_source([*batched(text, 5)]) for text in (words, words, make_words(50, 0x5000))]
    result = build_lexicon(sources, None, with_leave_one_corpus_out=True)
    categories = result.training_categories[[*get_rows(result.words, words).values()]]
    for criterion in (1, 2):
        assert not categories[:, get_leave_one_corpus_out_variant(criterion, 0, 3)].any()
    assert categories[:, get_leave_one_corpus_out_variant(0, 2, 3)].all()


@pytest.mark.parametrize(("shared_count", "expected"), [(0, [[], []]), (8, [[], [0]]), (12, [[1], [0]])])
def test_corpora_overlap_by_the_fraction_of_their_own_text(shared_count, expected):
    sentences = [*batched(make_words(550), 5)]
    texts = [encode_corpus(sentences[:100]), encode_corpus(sentences[100 - shared_count :])]
    assert find_overlapping_corpora(texts) == expected


def test_texts_shorter_than_an_ngram_overlap_nothing():
    assert find_overlapping_corpora([encode_corpus([["我们"]])] * 2) == [[], []]


@pytest.mark.parametrize("is_seen", [False, True])
def test_fine_tuning_on_the_text_of_the_base_has_out_of_vocabulary_words(is_seen):
    """The dictionary has half of the fine-tuning text's words. The base corpus has all of them, or every third."""
    words = make_words(120 * FOLD_COUNT)
    sentences = [*batched(words, 120)]
    base_source = make_source([*batched(words[:: 1 if is_seen else 3], 4)])
    base_lexicon = build_lexicon([base_source], None, False, [encode_corpus([words[::2]])])
    vocabulary = SimpleNamespace(words=base_lexicon.words, categories=base_lexicon.final_categories)
    model = SimpleNamespace(vocabulary=vocabulary, criteria=("a",))
    result = transfer_lexicon(FineTuningSource(model, ["a"]), [make_source(sentences)], model)
    rows = get_rows(result.words, words)
    for fold, sentence in enumerate(sentences):
        categories = result.training_categories[[rows[word] for word in sentence], fold]
        statuses = Counter(unpack_category(category)[0] for category in categories)
        assert statuses == ({lexicon.UNSEEN: 120} if is_seen else {lexicon.UNSEEN: 80, lexicon.RARE_WORD: 40})
        assert categories[::2].all()
    assert {unpack_category(category)[0] for category in result.final_categories[[*rows.values()], 0]} == {
        lexicon.RARE_WORD
    }


def test_a_word_list_that_is_the_vocabulary_of_its_corpus_is_masked_entirely():
    words = make_words(11 * 50)
    sentences = [*batched(words, 50)]
    result = build_lexicon([make_source(sentences[:10], sentences[10:], words)], None, with_leave_one_corpus_out=False)
    rows = [*get_rows(result.words, words).values()]
    assert (result.training_categories[rows, :FOLD_COUNT] == 0).sum(axis=0).tolist() == [50] * FOLD_COUNT


@pytest.mark.parametrize(
    ("list_only_count", "masked_count"),
    [pytest.param(20, 4, id="4% of the words"), pytest.param(4, 2, id="at most 60% of the list-only words")],
)
def test_masking_removes_the_least_familiar_word_list_entries(list_only_count, masked_count):
    """Each fold, and dev, is a sentence of 110 words, of which `list_only_count` occur in no other sentence."""
    groups = [make_words(list_only_count, 0x7000 + 100 * fold) for fold in range(DEV_VARIANT + 1)]
    sentences = [[*group, *["我们"] * (110 - list_only_count)] for group in groups]
    word_list = ["我们", "奶茶", *(word for group in groups for word in group), *make_words(220)]
    source = make_source(sentences[:FOLD_COUNT], sentences[FOLD_COUNT:], word_list)
    counts, rows = count_words(source, word_list)
    familiarity, expected = np.zeros(len(word_list) + 1), counts.statuses.copy()
    for variant, group in enumerate(groups):
        familiarity[[rows[word] for word in group]] = 10 * np.arange(list_only_count)  # Beyond the random jitter.
        for word in group[:masked_count]:
            assert expected[variant, rows[word]] == lexicon.IN_WORD_LIST
            expected[variant, rows[word]] = lexicon.UNSEEN
    mask_word_list_entries(counts, familiarity, source)
    np.testing.assert_array_equal(counts.statuses, expected)


def test_masking_applies_to_training_and_dev_but_not_to_the_final_lexicon():
    words = make_words(11 * 50)
    sentences = [words[start : start + 50] for start in range(0, len(words), 50)]
    source = make_source(sentences[:10], sentences[10:], [*words, *make_words(550, 0x7000)])
    built = build_lexicon([source], None, with_leave_one_corpus_out=False)
    rows = [*get_rows(built.words, words).values()]
    assert (built.training_categories[rows, :FOLD_COUNT] == 0).sum(axis=0).tolist() == [2] * FOLD_COUNT
    assert (built.dev_categories[rows] == 0).sum() == 2
    assert built.final_categories[rows].all()


@pytest.mark.parametrize("agreeing_corpus", [1, 2])
def test_regression_learns_which_corpus_it_agrees_with(agreeing_corpus):
    """Corpus 0 segments as `agreeing_corpus` does, and independently of the other. It lacks the last 200 strings."""
    rng, row_count = np.random.default_rng(0), 1000
    is_word = rng.random((3, row_count)) < 0.5
    is_word[0] = is_word[agreeing_corpus]
    occurrence_counts = np.where(np.arange(row_count) < 800, 5, 0)
    statuses = np.where(is_word, lexicon.COMMON_WORD, lexicon.ALWAYS_SPLIT).astype(np.uint8)
    statuses[0, 800:] = lexicon.UNSEEN
    features = compute_cross_corpus_features(
        statuses, rng.integers(2, 5, row_count), *np.zeros((2, row_count), np.int64)
    )
    is_known = np.ones(row_count, bool)
    contributions = compute_log_odds_terms(features, 0, is_known, occurrence_counts * is_word[0], occurrence_counts)

    assert not contributions[0].any()
    assert abs(contributions[3 - agreeing_corpus]).max() < 0.3
    probabilities = 1 / (1 + np.exp(-contributions.sum(axis=0)))
    np.testing.assert_allclose(probabilities[800:], is_word[0, 800:], atol=0.07)


def test_unseen_words_score_higher_if_they_come_from_the_agreeing_corpus():
    shared_words, split_words = make_words(100), make_words(100, 0x5000)
    target = [[word] for word in shared_words] + [[*word] for word in split_words]
    agreeing, disagreeing = (  # Reversed, so that they are different texts from the target.
        [[word] for word in reversed(words)] for words in ([*shared_words, "奶茶"], [*split_words, "豆花"])
    )
    built = build_lexicon([*map(make_source, (target, agreeing, disagreeing))], None, with_leave_one_corpus_out=False)
    rows = get_rows(built.words, ["奶茶", "豆花"])
    scores = {word: unpack_category(built.final_categories[row, 0])[1] for word, row in rows.items()}
    assert scores["奶茶"] in (6, 7)  # A probability above 0.8.
    assert scores["豆花"] in (1, 2)  # A probability below 0.2.


def test_scores_are_binned_by_probability():
    probabilities = np.array([0.04, 0.06, 0.19, 0.21, 0.39, 0.41, 0.59, 0.61, 0.79, 0.81, 0.92, 0.94, 0.94])
    is_known = np.array([True] * 12 + [False])
    levels = quantize_cross_corpus_score(np.log(probabilities / (1 - probabilities)), is_known)
    assert levels.tolist() == [1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 0]


@pytest.mark.parametrize("column_count", [1, 3])
def test_row_deduplication_keeps_the_categories_of_every_word(column_count):
    rng = random.Random(0)
    words = sorted({"".join(rng.choices("天地人山", k=rng.randint(2, 6))) for _ in range(300)})
    entries = build_word_index([encode_corpus([words]).words()]).entries
    categories = [(0,) * column_count, *(tuple(rng.choices([0, 7, 255], k=column_count)) for _ in words)]
    merged_entries, merged_categories = deduplicate_rows(entries, np.array(categories, np.uint8))

    assert len(merged_categories) == len({*categories}) < len(words)
    assert not merged_categories[0].any()
    for entry, merged_entry in zip(entries.tolist(), merged_entries.tolist(), strict=True):
        assert (merged_entry >> 24, merged_entry & 1) == (entry >> 24, entry & 1)  # The hash and the prefix bit.
        assert tuple(merged_categories[(merged_entry & 0xFFFFFF) >> 1]) == categories[(entry & 0xFFFFFF) >> 1]


def test_label_counts_match_a_brute_force_count():
    """Label -1 is outside any entity. A second label needs more than 4% of the count of the first."""
    rng = random.Random(0)
    words = ["的", *make_words(30)]
    sentences = [["我们", *rng.choices(words, range(1, len(words) + 1), k=3)] for _ in range(100)]
    labels = [[3 if index in (5, 15, 25, 35) else 1, *rng.choices([-1, 0, 1, 2, 249], k=3)] for index in range(100)]
    corpus = encode_corpus(sentences, [label for row in labels for label in row])
    index = build_word_index([corpus.words()])
    result, rows = find_most_frequent_labels(index, corpus), get_rows(index.entries, ["我们", *words])

    expected = np.zeros((FINAL_VARIANT + 2, 2, len(index.lengths)), np.uint8)  # The last variant has no own corpus.
    for variant in range(FINAL_VARIANT + 1):
        label_counts = defaultdict(Counter)
        for sentence, sentence_labels, fold in zip(sentences, labels, assign_folds(sentences), strict=True):
            for word, label in zip(sentence, sentence_labels, strict=True):
                if fold != variant and label >= 0 and len(word) > 1:
                    label_counts[word][label] += 1
        for word, counter in label_counts.items():
            ranked = sorted(sorted(counter), key=counter.get, reverse=True)
            for rank, label in enumerate(ranked[:2]):
                if 25 * counter[label] > counter[ranked[0]]:
                    expected[variant, rank, rows[word]] = label + 1
    assert {*expected[: FINAL_VARIANT + 1, 1, rows["我们"]].tolist()} == {0, 4}
    np.testing.assert_array_equal(result, expected)
