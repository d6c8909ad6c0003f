"""Score and time keyword extraction, compared with jieba, in results/accuracy.md."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jieba.analyse
import yaml

import mccws
from mccws.jieba import analyse
from scripts.measurement.results import format_table, write_section
from scripts.measurement.timing import make_loop

KEYWORD_COUNT, ROUND_COUNT, REPEAT_COUNT = 5, 15, 5
METHOD = (
    "The {passage_count} model-written passages of `scripts/accuracy/keywords/{split}.yaml`, whose model-labelled "
    "keywords were written down before any extractor ran. Precision is the percentage of the five best keywords that "
    "equal a label. Speed is in millions of characters per CPU second, the best of {round_count} interleaved rounds."
)
HEADER = ("call", "precision at five", "jieba's", "speed", "jieba's", "times jieba")

type Extractor = Callable[[str], Sequence[str]]


def compute_precision(extract: Extractor, passages: list[dict[str, Any]]) -> float:
    match_count = sum(len({*extract(passage["text"])} & {*passage["keywords"]}) for passage in passages)
    return 100 * match_count / (KEYWORD_COUNT * len(passages))


def measure_speeds(extractors: Sequence[Extractor], texts: list[str]) -> list[float]:
    speeds = [0.0] * len(extractors)
    for _ in range(ROUND_COUNT):
        for index, extract in enumerate(extractors):
            start_time = time.process_time()
            make_loop(extract, texts)()
            speeds[index] = max(speeds[index], sum(map(len, texts)) / (time.process_time() - start_time) / 1e6)
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="dev is printed, and not written")
    split = parser.parse_args().split
    passages = yaml.safe_load((Path(__file__).with_name("keywords") / f"{split}.yaml").read_bytes())
    texts = [passage["text"] for passage in passages]
    jieba.setLogLevel("ERROR")
    rows: list[tuple[Any, ...]] = []
    for name, repeat_count in (("extract_tags", REPEAT_COUNT), ("textrank", 1)):
        extractors = [partial(getattr(module, name), topK=KEYWORD_COUNT) for module in (analyse, jieba.analyse)]
        precisions = [compute_precision(extract, passages) for extract in extractors]
        speed, peer_speed = measure_speeds(extractors, texts * repeat_count)
        rows.append((f"`analyse.{name}`", *precisions, speed, peer_speed, speed / peer_speed))
    for method in ("tfidf", "textrank"):

        def extract_words(text: str, method: Any = method) -> list[str]:
            return [keyword.text for keyword in mccws.extract_keywords(text, KEYWORD_COUNT, method=method)]

        precision = compute_precision(extract_words, passages)
        rows.append((f"`mccws.extract_keywords`, {method}", precision, None, *measure_speeds([extract_words], texts)))
    paragraphs = (
        METHOD.format(passage_count=len(passages), split=split, round_count=ROUND_COUNT),
        format_table(HEADER, rows),
    )
    if split == "test":
        write_section("accuracy.md", "Keywords", *paragraphs)
    else:
        print(*paragraphs, sep="\n\n")


if __name__ == "__main__":
    main()
