"""Score the model `open` on UD Chinese GSD and on other domains, in results/accuracy.md.

`gsd/`, `domains/`, `medical/` and `pud/` must be in the manifest's directory.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import jieba

import mccws
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import read_sentences, write_auxiliary_manifest
from scripts.measurement.results import append_mean_row, format_table, write_section
from scripts.measurement.scores import score_cut_function, score_other_domains

GSD_METHOD = "Under `gsd`, on the raw test lines of UD Chinese GSD, F1 is {f1:.2f}."
DOMAIN_METHOD = (
    "F1 and crossing rate on the [other domains](#other-domains), on which the rule of `coarse` was chosen. pud "
    "follows GSD's standard."
)
TOOLS = ("`coarse`", "`gsd`", "jieba")


def main() -> None:
    corpus_directory, segmenter = create_parser(__doc__).parse_args().manifest.parent, mccws.load("open")
    jieba.setLogLevel("ERROR")
    cut_coarse, cut_gsd = (partial(segmenter.cut, criterion=criterion) for criterion in ("coarse", "gsd"))
    with TemporaryDirectory() as directory:
        manifest = write_auxiliary_manifest(corpus_directory, Path(directory))
        f1 = score_cut_function(cut_gsd, read_sentences(manifest, "test", "gsd"))
    header = ("corpus", *(f"{tool} {metric}" for metric in ("F1", "crossing") for tool in TOOLS))
    rows = append_mean_row([*score_other_domains(corpus_directory, cut_coarse, cut_gsd, jieba.lcut)])
    write_section("accuracy.md", "The open model", GSD_METHOD.format(f1=f1), DOMAIN_METHOD, format_table(header, rows))


if __name__ == "__main__":
    main()
