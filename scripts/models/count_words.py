"""Count the words of raw text as a packaged model segments it, and write that model's statistics and stop words.

A line is a document, and a file name is a domain. The stop words of `bundled` are selected by the bundled tagger's
tags. That tagger is for research only, so those of `open` are selected by the tags of jieba's dictionary.
"""

import argparse
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np

import mccws
from mccws.keywords.ranking import is_number_or_symbol
from mccws.keywords.statistics import STOP_WORDS_FILENAME, WORD_STATISTICS_FILENAME
from mccws.model.serialization import BUNDLED, PACKAGED_MODELS
from mccws.system.text_files import read_blocks
from mccws.text.normalization import decode_utf32, to_code_points
from mccws.training.lexicon.word_lists import find_jieba_dictionary

MIN_DOCUMENT_FREQUENCY = 5
MAX_WORD_LENGTH = 16
# A stop word is common in most domains: this quantile of its rates per million words reaches the minimum for its class.
# Its class is the set of tags that has at least MIN_TAG_SHARE of its occurrences.
STOP_WORD_QUANTILE, MIN_TAG_SHARE = 0.25, 0.9
FUNCTION_TAGS = frozenset(["c", "d", "e", "f", "m", "p", "q", "r", "u", "y"])
MIN_STOP_WORD_RATES = {FUNCTION_TAGS: 5, FUNCTION_TAGS | {"t", "v", "ad"}: 80}
JIEBA_SUBCLASS_TAGS = frozenset(["df", "mq", "rr", "rz"])  # The first letter is the People's Daily tag.
TAGGED_BLOCK_COUNT = 2  # Of each file.
ENGLISH_STOP_WORDS = (
    "about after all also an and any are as at be been but by can could did do does for from had has have he her his "
    "how if in into is it its may more no not of on one only or our she should so some such than that the their them "
    "then there these they this those to was we were what when where which while who will with would you your"
)


def count_file(segmenter: mccws.Segmenter, path: Path, counts: Counter[str], document_frequencies: Counter[str]) -> int:
    """Add the coarse words of `path` to `counts` and `document_frequencies`, and return its number of documents."""
    segmenter, document_count = segmenter.with_coarse_words(), 0
    for block in read_blocks(path):
        documents = segmenter.cut_many(block.split("\n")[:-1], threads=1)
        counts.update(chain.from_iterable(documents))
        document_frequencies.update(chain.from_iterable(map(set, documents)))
        document_count += len(documents)
    return document_count


def add_inner_words(segmenter: mccws.Segmenter, *tables: Counter[str]) -> None:
    """Credit each plain word with the counts of the coarse words that contain it."""
    words = [word for word in tables[0] if len(word) > 2 and word.isalpha()]
    for table in tables:
        totals = [table[word] for word in words]
        for total, inner_words in zip(totals, segmenter.cut_many(words, threads=1), strict=True):
            for inner_word in inner_words if len(inner_words) > 1 else ():
                table[inner_word] += total


def normalize_words(segmenter: mccws.Segmenter, words: list[str]) -> dict[str, str]:
    """Map each word to its Simplified, half-width, lower-case form."""
    normal = segmenter.resolve_criterion(None)[0].character_table.normal
    forms = decode_utf32(normal[to_code_points("\n".join(words))]).lower().split("\n")
    return dict(zip(words, forms, strict=True))


def pool_counts(counts: Counter[str], forms: dict[str, str]) -> Counter[str]:
    """Sum the `counts` of the words that have the same form."""
    pooled: Counter[str] = Counter()
    for word in counts.keys() & forms.keys():
        pooled[forms[word]] += counts[word]
    return pooled


def count_tags(segmenter: mccws.Segmenter, paths: list[Path], forms: dict[str, str]) -> dict[str, Counter[str]]:
    """Count the parts of speech of each form at the start of each file."""
    segmenter, tagger = segmenter.with_coarse_words(), mccws.WordTagger(segmenter)
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for block in (block for path in paths for block in islice(read_blocks(path), TAGGED_BLOCK_COUNT)):
        for words in segmenter.cut_many(block.split("\n"), threads=1):
            for word, tag in zip(words, tagger.tag_words(words), strict=True):
                if len(word) > 1 and word in forms:
                    tag_counts[forms[word]][tag] += 1
    return tag_counts


def read_dictionary_tags(forms: dict[str, str]) -> dict[str, Counter[str]]:
    """Return the part of speech of each form in jieba's dictionary, with a count of 1."""
    fields, known_forms = find_jieba_dictionary().read_text("utf-8").split(), {*forms.values()}
    return {
        word: Counter([tag[0] if tag in JIEBA_SUBCLASS_TAGS else tag])
        for word, tag in zip(fields[::3], fields[2::3], strict=True)
        if len(word) > 1 and word in known_forms
    }


def select_stop_forms(
    domain_counts: Iterable[Counter[str]], tag_counts: dict[str, Counter[str]], forms: dict[str, str]
) -> set[str]:
    """Return the forms of the function words and the general verbs that are common in most domains."""
    rates = []
    for counts in domain_counts:
        pooled, total = pool_counts(counts, forms), counts.total()
        rates.append([1e6 * pooled[form] / total for form in tag_counts])
    return {
        form
        for (form, counts), rate in zip(tag_counts.items(), np.quantile(rates, STOP_WORD_QUANTILE, axis=0), strict=True)
        for tags, min_rate in MIN_STOP_WORD_RATES.items()
        if rate >= min_rate and sum(counts[tag] for tag in tags) >= MIN_TAG_SHARE * counts.total()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw_text", type=Path, help="a directory of unlabeled text")
    parser.add_argument("--model", choices=PACKAGED_MODELS, default=BUNDLED, help="default: %(default)s")
    arguments = parser.parse_args()
    model_directory = PACKAGED_MODELS[arguments.model]
    segmenter = mccws.load(model_directory)
    paths = sorted(path for path in arguments.raw_text.rglob("*") if path.is_file())
    domain_counts: dict[str, Counter[str]] = defaultdict(Counter)
    document_frequencies: Counter[str] = Counter()
    document_count = sum(count_file(segmenter, path, domain_counts[path.name], document_frequencies) for path in paths)
    counts = sum(domain_counts.values(), Counter())
    add_inner_words(segmenter, counts, document_frequencies)

    forms = normalize_words(
        segmenter,
        [word for word in counts if word.isalnum() and len(word) <= MAX_WORD_LENGTH and not is_number_or_symbol(word)],
    )
    pooled_counts, pooled_frequencies = pool_counts(counts, forms), pool_counts(document_frequencies, forms)
    forms = {word: form for word, form in forms.items() if pooled_frequencies[form] >= MIN_DOCUMENT_FREQUENCY}
    rows = sorted((-pooled_frequencies[form], word) for word, form in forms.items())
    lines = [
        f"{document_count}\n",
        *(f"{word} {pooled_counts[forms[word]]} {-frequency}\n" for frequency, word in rows),
    ]
    (model_directory / WORD_STATISTICS_FILENAME).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    tag_counts = count_tags(segmenter, paths, forms) if arguments.model == BUNDLED else read_dictionary_tags(forms)
    stop_forms = select_stop_forms(domain_counts.values(), tag_counts, forms)
    stop_words = sorted({word for word, form in forms.items() if form in stop_forms} | {*ENGLISH_STOP_WORDS.split()})
    (model_directory / STOP_WORDS_FILENAME).write_text("\n".join(stop_words) + "\n", "utf-8")
    print(f"Wrote {len(rows):,} words from {document_count:,} documents, and {len(stop_words)} stop words.")


if __name__ == "__main__":
    main()
