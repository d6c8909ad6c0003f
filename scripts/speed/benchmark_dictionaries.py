"""Time `add_word`, and `cut` with a large dictionary, in results/speed.md.

`lexicons/thuocl.txt.gz` must be in the manifest's directory.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import mccws.jieba
from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import read_lines, read_thuocl_terms
from scripts.measurement.processes import run_python
from scripts.measurement.results import Row, format_table, write_section

UPDATE_METHOD = "`add_word` and then `lcut`, 4,000 times, with the terms of THUOCL (Tsinghua NLP)."
UPDATE_HEADER = ("initial entries", "CPU milliseconds per round")
CUT_METHOD = "`cut` on each sentence of ctb's dev set with all the terms, in CPU nanoseconds per character, best of 10."
DICTIONARY_LABELS = ("none", "plain entries", "jieba's format, no frequency", "jieba's format, frequency 5")
# Runs in a subprocess, so that it can import another release. For each dictionary, it prints the sum over the chunks
# of their minimum CPU seconds.
TIMING_PROGRAM = """
import json, sys, time, mccws
lines, terms = json.load(open(sys.argv[1], encoding="utf-8"))
bundled = mccws.load()
segmenters = [bundled, bundled.with_dictionary(terms), bundled.with_dictionary(terms, format="jieba")]
segmenters.append(bundled.with_dictionary([f"{term} 5" for term in terms], format="jieba"))
def time_chunk(cut, chunk):
    start_time = time.process_time()
    for line in chunk:
        cut(line)
    return time.process_time() - start_time
chunks = [lines[start : start + 200] for start in range(0, len(lines), 200)]
rounds = [[[time_chunk(segmenter.cut, chunk) for chunk in chunks] for segmenter in segmenters] for _ in range(5)]
print(json.dumps([sum(map(min, *durations)) for durations in zip(*rounds)]))
"""


def time_updates(terms: list[str]) -> Iterator[Row]:
    added_terms = terms[-4000:]
    for initial_count in (0, 100_000):
        tokenizer = mccws.jieba.Tokenizer()
        tokenizer.load_userdict(terms[:initial_count])
        tokenizer.initialize()
        start_time = time.process_time()
        for term in added_terms:
            tokenizer.add_word(term)
            tokenizer.lcut(f"我们正在讨论{term}的问题。")
        yield f"{initial_count:,}", 1000 * (time.process_time() - start_time) / len(added_terms)


def time_cut(checkouts: list[Path], terms: list[str], lines: list[str]) -> Iterator[Row]:
    with TemporaryDirectory() as directory:
        path = Path(directory, "input.json")
        path.write_text(json.dumps([lines, terms]), "utf-8")
        runs = [json.loads(run_python("-c", TIMING_PROGRAM, path, checkout=root).output) for root in checkouts * 2]
    for label, *seconds in zip(DICTIONARY_LABELS, *runs, strict=True):
        minima = [1e9 * min(seconds[index :: len(checkouts)]) / sum(map(len, lines)) for index in range(len(checkouts))]
        yield label, *map(round, minima), *(minima[0] / baseline for baseline in minima[1:])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--baseline", type=Path, help="a checkout of another release, to compare `cut` with")
    arguments = parser.parse_args()
    terms, lines = read_thuocl_terms(arguments.manifest.parent), read_lines(arguments.manifest, "dev", "ctb")
    checkouts, header = [REPOSITORY_ROOT], ["dictionary", "current"]
    if arguments.baseline:
        checkouts.append(arguments.baseline)
        release = run_python("-c", "import mccws; print(mccws.__version__)", checkout=arguments.baseline).output
        header += [release.strip(), "ratio"]
    update_table = format_table(UPDATE_HEADER, time_updates(terms))
    cut_table = format_table(header, time_cut(checkouts, terms, lines))
    write_section("speed.md", "Dictionaries", UPDATE_METHOD, update_table, CUT_METHOD, cut_table)


if __name__ == "__main__":
    main()
