"""Labels CRF++ data with a text model, in the output format of `crf_test`."""

from collections.abc import Sequence

import numpy as np

from mccws.crf.forward_backward import compute_marginals, compute_span_probabilities, run_forward_backward
from mccws.crf.viterbi import decode_n_best, decode_viterbi
from mccws.crfpp.data import Sentence, TokenColumns, count_columns, split_templates_by_type
from mccws.crfpp.text_model import TextModel
from mccws.errors import MccwsError
from mccws.jit.hash_map import assign_ids, build_hash_map
from mccws.linear.templates import HASH, hash_strings
from mccws.linear.weights import Weights, make_block, score_block
from mccws.text.normalization import is_han, to_code_points

_MAX_N_BEST_LATTICE_SIZE = 500_000_000  # n_best * tokens * labels, for one sentence
_ROWS_TO_CHECK = 200


class ColumnTagger:
    """Predicts labels with `model`. `verbosity`, `n_best` and `cost_factor` are -v, -n and -c of `crf_test`."""

    def __init__(self, model: TextModel, *, verbosity: int = 0, n_best: int = 0, cost_factor: float = 1.0) -> None:
        self.labels, self.columns = model.labels, count_columns(model.templates)
        self._templates, self._verbosity, self._n_best = split_templates_by_type(model.templates), verbosity, n_best
        self._weights = Weights(*(table * cost_factor for table in model.weights))
        self._feature_maps = [
            build_hash_map(hash_strings(features)[HASH], np.arange(len(features)) + 1) for features in model.features
        ]

    def check(self, sentence: Sentence, source: str, *, require_equal_columns: bool) -> Sentence:
        """Validate and return `sentence`, which is from the file `source`.

        With `evenly`, all rows need the same column count, since a shorter row's label would be read as a feature.
        """
        column_count = max(self.columns, *map(len, sentence.rows)) if require_equal_columns else self.columns
        if min(map(len, sentence.rows)) < column_count:
            index, row = next((index, row) for index, row in enumerate(sentence.rows) if len(row) < column_count)
            expected = f"the model reads {self.columns}" if len(row) < self.columns else f"others have {column_count}"
            raise MccwsError(f"{source}:{sentence.line + index}: this row has {len(row)} columns, and {expected}")
        if self._n_best * len(sentence.rows) * len(self.labels) > _MAX_N_BEST_LATTICE_SIZE:
            raise MccwsError(
                f"{source}:{sentence.line}: -n {self._n_best} * tokens * labels exceeds the maximum of "
                f"{_MAX_N_BEST_LATTICE_SIZE:,}"
            )
        return sentence

    def format_block(self, sentences: Sequence[Sentence]) -> str:
        """Label `sentences`, and return their rows with the predictions appended."""
        token_columns = TokenColumns(sentences, self.columns)
        keys = (token_columns.compute_keys(templates) for templates in self._templates)
        rows = (
            assign_ids(table, template_keys.ravel(), 0).reshape(template_keys.shape)
            for table, template_keys in zip(self._feature_maps, keys, strict=True)
        )
        emissions, transitions, transition_indices = lattice = score_block(self._weights, make_block(*rows))
        inputs = ["\t".join(row) for sentence in sentences for row in sentence.rows]
        lattice_spans = np.column_stack([token_columns.starts, token_columns.starts + token_columns.lengths]).astype(
            np.int32
        )
        forward_backward = run_forward_backward(*lattice) if self._verbosity or self._n_best else None
        probabilities = compute_marginals(forward_backward) if forward_backward and self._verbosity else None
        path = decode_viterbi(*lattice)
        output = []
        for sentence_index, (start, end) in enumerate(lattice_spans.tolist()):
            paths = (
                decode_n_best(emissions[start:end], transitions, transition_indices[start:end], self._n_best)[0]
                if self._n_best
                else [path[start:end]]
            )
            for rank, tags in enumerate(paths):
                if forward_backward:
                    path[start:end] = tags
                    probability = compute_span_probabilities(
                        forward_backward, path, lattice_spans[sentence_index : sentence_index + 1]
                    )[0]
                    output.append(f"# {rank} {probability:f}\n" if self._n_best else f"# {probability:f}\n")
                predictions = self._format_predictions(
                    tags.tolist(), None if probabilities is None else probabilities[start:end]
                )
                output += ["\n".join(map("\t".join, zip(inputs[start:end], predictions, strict=True))), "\n\n"]
        return "".join(output)

    def _format_predictions(self, tags: list[int], probabilities: np.ndarray | None) -> list[str]:
        if probabilities is None:
            return [*map(self.labels.__getitem__, tags)]
        labels, rows = self.labels, probabilities.tolist()
        predictions = [f"{labels[tag]}/{row[tag]:f}" for tag, row in zip(tags, rows, strict=True)]
        if self._verbosity < 2:
            return predictions
        pattern = "".join(f"\t{label.replace('%', '%%')}/%f" for label in labels)
        return [prediction + pattern % tuple(row) for prediction, row in zip(predictions, rows, strict=True)]


def looks_like_sentences(sentences: Sequence[Sentence]) -> bool:
    """Return whether the rows appear to be entire sentences, segmented or not, instead of tokens."""
    rows = [row for sentence in sentences for row in sentence.rows[:_ROWS_TO_CHECK]][:_ROWS_TO_CHECK]
    han_counts = [[int(is_han(to_code_points(cell)).sum()) for cell in row] for row in rows]
    is_ragged = len({*map(len, rows)}) > 2 or (len(rows) < 3 and all(sum(map(bool, row)) > 2 for row in han_counts))
    return is_ragged or sum(row[0] for row in han_counts) > 3.5 * len(rows)
