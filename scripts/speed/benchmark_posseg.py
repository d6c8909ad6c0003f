"""Time the bundled tagger beside `jieba.posseg`, in results/tagging.md."""

import time

import jieba.posseg

import mccws
from mccws.jieba import posseg
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import read_lines
from scripts.measurement.results import format_table, write_section
from scripts.measurement.timing import make_loop

CORPORA, CHARACTER_COUNT, ROUND_COUNT = ("pku", "msr", "wtb"), 40_000, 3
METHOD = (
    f"Characters per CPU second on one core, with a call for each line of the first {CHARACTER_COUNT:,} characters of "
    f"a test set: the best of {ROUND_COUNT} interleaved rounds. `tag` also computes confidences."
)


def main() -> None:
    manifest, rows = create_parser(__doc__).parse_args().manifest, []
    for corpus in CORPORA:
        lines = "\n".join(read_lines(manifest, "test", corpus))[:CHARACTER_COUNT].split("\n")
        jobs = [make_loop(function, lines) for function in (jieba.posseg.lcut, posseg.lcut, mccws.load_tagger().tag)]
        rates, character_count = [0.0] * len(jobs), sum(map(len, lines))
        for index, job in [*enumerate(jobs)] * ROUND_COUNT:
            start_time = time.process_time()
            job()
            rates[index] = max(rates[index], character_count / (time.process_time() - start_time))
        cells = (f"{rate:,.0f}" for rate in rates)
        rows.append((corpus, character_count // len(lines), *cells, f"{rates[1] / rates[0]:.1f}"))
    header = ("text", "characters a line", "jieba 0.42.1", "`posseg.lcut`", "`tag`", "`posseg.lcut` / jieba")
    write_section("tagging.md", "Speed of the bundled tagger", METHOD, format_table(header, rows))


if __name__ == "__main__":
    main()
