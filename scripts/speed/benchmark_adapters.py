"""Measure the overhead of the jieba, spaCy and scikit-learn adapters over the direct calls, in results/speed.md."""

import gc
from collections.abc import Iterator
from functools import partial

import spacy
from sklearn.feature_extraction.text import CountVectorizer
from spacy.tokens import Doc

import mccws
from mccws import jieba
from mccws.integrations.sklearn import Tokenizer
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import (
    read_lines,
)
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import Job, make_loop, time_jobs

METHOD = (
    "Every third line of the ten test sets, one line per call: the median seconds of seven interleaved rounds. The "
    "host library's time is that of building the `Doc` or the matrix from words that are already cut."
)
HEADER = ("adapter", "adapter, s", "direct call, s", "host library, s", "overhead, %")


def measure_overhead(label: str, *jobs: Job) -> Row:
    """`jobs` are the adapter, the direct call and, optionally, the host library alone."""
    adapter_seconds, direct_seconds, *host_seconds = time_jobs(*jobs, round_count=7)
    overhead = 100 * ((adapter_seconds - sum(host_seconds)) / direct_seconds - 1)
    return label, adapter_seconds, direct_seconds, sum(host_seconds) or None, overhead


def measure_adapters(lines: list[str]) -> Iterator[Row]:
    segmenter, loop = mccws.load(), partial(make_loop, texts=lines)
    nlp = spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": "mccws.Tokenizer.v1"}}})
    words_by_line = {line: segmenter.cut(line) for line in lines}

    def make_doc(line: str) -> Doc:
        return Doc(nlp.vocab, words=words_by_line[line], spaces=[False] * len(words_by_line[line]))

    def make_vectorizer_job(tokenizer: object) -> Job:
        return lambda: CountVectorizer(tokenizer=tokenizer, token_pattern=None, lowercase=False).fit_transform(lines)

    cut = loop(segmenter.cut)
    yield measure_overhead("`jieba.lcut`", loop(jieba.lcut), cut)
    yield measure_overhead("`jieba.cut`", loop(lambda line: [*jieba.cut(line)]), cut)
    yield measure_overhead("`jieba.tokenize`", loop(lambda line: [*jieba.tokenize(line)]), loop(segmenter.tokenize))
    yield measure_overhead("`jieba.lcut_for_search`", loop(jieba.lcut_for_search), loop(segmenter.tokenize_for_search))
    yield measure_overhead("spaCy", loop(nlp.tokenizer), cut, loop(make_doc))
    yield measure_overhead(
        "scikit-learn", make_vectorizer_job(Tokenizer()), cut, make_vectorizer_job(words_by_line.get)
    )


def main() -> None:
    lines = read_lines(create_parser(__doc__).parse_args().manifest, "test")
    gc.freeze()  # Otherwise the garbage collector traverses the imported libraries during every job.
    write_section("speed.md", "Adapters", METHOD, format_table(HEADER, measure_adapters(lines[::3])))


if __name__ == "__main__":
    main()
