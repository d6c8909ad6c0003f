"""Measure the effect of each default rule on the bundled model's dev F1, in results/accuracy.md.

The public API cannot disable a rule, so this script decodes with the runtime's internals.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import mean

import numpy as np

import mccws
from mccws.constraints.default_rules import compute_rule_ids
from mccws.constraints.patterns import write_pattern_boundaries
from mccws.constraints.rule_ids import CLAUSE_PUNCTUATION, RULE_CONSTRAINTS, RULES, WHITESPACE
from mccws.runtime.lattice import constrain_emissions
from mccws.text.boundaries import BOUNDARY, UNKNOWN
from mccws.text.normalization import encode_utf32, to_code_points
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import Sentences, read_sentences
from scripts.measurement.results import Row, format_table, write_section

METHOD = (
    "The bundled model on the ten dev sets. With all [rules](../docs/segmenting.md), mean F1 is {mean_f1:.3f}. Each "
    "row gives the positions between characters that a rule decides, those where the gold text disagrees, and F1 with "
    "the rule minus F1 with its positions left to the model."
)


class DevSet:
    """A dev set whose unconstrained emissions are computed once, and decoded under each subset of the rules."""

    def __init__(self, criterion: str, sentences: Sentences) -> None:
        self.lattice_builder, criterion_index = mccws.load().resolve_criterion(criterion)
        self.text = "\n".join(map("".join, sentences))
        self.rule_ids = compute_rule_ids(self.lattice_builder.character_table, to_code_points(self.text))
        self.lattice = self.lattice_builder.lattice(
            encode_utf32(self.text), np.full_like(self.rule_ids, UNKNOWN), criterion_index
        )
        _, _, offsets, _ = self.lattice
        positions = accumulate((len("".join(word.split())) for words in sentences for word in words), initial=0)
        self.gold_spans = {(int(offsets[start]), int(offsets[end - 1]) + 1) for start, end in pairwise(positions)}
        self.is_boundary = np.zeros(len(self.rule_ids), bool)
        self.is_boundary[np.array([*self.gold_spans])] = True
        self.f1 = self.score_without_rules([])

    def score_without_rules(self, disabled_rule_ids: Sequence[int]) -> float:
        """Return the F1 with the positions of `disabled_rule_ids` left to the model."""
        boundaries = np.where(np.isin(self.rule_ids, disabled_rule_ids), UNKNOWN, RULE_CONSTRAINTS[self.rule_ids])
        write_pattern_boundaries(self.text, (), boundaries)
        emissions, transition_indices, offsets, normalized = self.lattice
        emissions = emissions.copy()
        constrain_emissions(emissions, offsets, boundaries)
        spans = self.lattice_builder.decode_best_spans(
            self.lattice_builder.handle, (emissions, transition_indices, offsets, normalized)
        )
        correct_count = len(self.gold_spans.intersection(zip(*spans.T.tolist(), strict=True)))
        return 200 * correct_count / (len(self.gold_spans) + len(spans))


def score_rules(dev_sets: list[DevSet], label: str, rule_ids: Sequence[int]) -> Row:
    position_count = conflict_count = 0
    for dev_set in dev_sets:
        mask = np.isin(dev_set.rule_ids, rule_ids)
        position_count += int(mask.sum())
        conflict_count += ((RULE_CONSTRAINTS[dev_set.rule_ids[mask]] == BOUNDARY) != dev_set.is_boundary[mask]).sum()
    changes = [dev_set.f1 - dev_set.score_without_rules(rule_ids) for dev_set in dev_sets]
    cells = (f"{change:+.3f}" if change else "0" for change in (mean(changes), *changes))
    return label, f"{position_count:,}", f"{conflict_count:,}", *cells


def main() -> None:
    manifest, criteria = create_parser(__doc__).parse_args().manifest, mccws.load().criteria
    dev_sets = [DevSet(criterion, read_sentences(manifest, "dev", criterion)) for criterion in criteria]
    rows = [
        score_rules(dev_sets, name, [rule_id])
        for rule_id, (name, constraint) in enumerate(RULES)
        if constraint != UNKNOWN and rule_id != WHITESPACE
    ]
    rows.append(score_rules(dev_sets, "clause punctuation and all below it", range(CLAUSE_PUNCTUATION, len(RULES))))
    method = METHOD.format(mean_f1=mean(dev_set.f1 for dev_set in dev_sets))
    table = format_table(("rule", "positions", "disagreements", "mean", *criteria), rows)
    write_section("accuracy.md", "Default rules", method, table)


if __name__ == "__main__":
    main()
