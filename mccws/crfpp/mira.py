"""MIRA: online training by the smallest update that ranks the gold path above the prediction by its error count."""

from collections.abc import Callable

import numpy as np

from mccws.crf.viterbi import decode_viterbi
from mccws.crfpp.checkpoint import LearnCheckpoint
from mccws.crfpp.corpus import TrainingFile
from mccws.linear.lbfgs import Example
from mccws.linear.weights import Weights, count_features, count_path, make_block, score_block


def fit_mira(
    data: TrainingFile,
    *,
    cost: float,
    shrinking_size: int,
    iterations: int,
    log: Callable[[str], None],
    checkpoint: LearnCheckpoint,
) -> Weights:
    """Train for at most `iterations` epochs, stopping after two consecutive epochs without a margin violation.

    The step sizes of one sentence sum to at most `cost`. Shrinking: a sentence that is correct in `shrinking_size`
    consecutive epochs is skipped until the others converge.
    """
    label_count = len(data.labels)
    shapes = [
        (len(counts) + 1, width)
        for counts, width in zip(data.counts, (label_count, label_count * label_count), strict=True)
    ]
    weights, direction = (Weights(*map(np.zeros, shapes)) for _ in range(2))
    sentences = [
        Example(
            make_block(block.unigrams[start:end], block.bigrams[block.transition_indices[start:end]]), gold[start:end]
        )
        for (block, gold), token_columns in zip(data.examples, data.token_columns, strict=True)
        for start, end in zip(token_columns.starts, token_columns.starts + token_columns.lengths, strict=True)
    ]
    token_count = sum(len(gold) for _, gold in sentences)
    step_totals, correct_streaks = np.zeros(len(sentences)), np.zeros(len(sentences), np.int64)
    arrays = weights._asdict() | {"step_totals": step_totals, "correct_streaks": correct_streaks}
    start_iteration = converged_epochs = 0
    if state := checkpoint.load():
        start_iteration, converged_epochs = int(state["iteration"]) + 1, int(state["converged_epochs"])
        for name, array in arrays.items():
            array[:] = state[name]
    for iteration in range(start_iteration, iterations):
        active = np.flatnonzero(correct_streaks < shrinking_size)
        token_errors = sentence_errors = clipped_count = 0
        max_violation = 0.0
        for index in active.tolist():
            block, gold = sentences[index]
            emissions, transitions, _ = lattice = score_block(weights, block)
            path = decode_viterbi(*lattice)
            error_count = int(np.count_nonzero(path != gold))
            correct_streaks[index] = 0 if error_count else correct_streaks[index] + 1
            if not error_count:
                continue
            token_errors, sentence_errors = token_errors + error_count, sentence_errors + 1
            tag_deltas, transition_deltas = map(
                np.subtract, count_path(block, gold, label_count), count_path(block, path, label_count)
            )
            violation = error_count - np.vdot(tag_deltas, emissions) - np.vdot(transition_deltas, transitions)
            count_features(direction, block, tag_deltas, transition_deltas)
            updated_rows = [np.unique(block.unigrams[path != gold]), np.unique(block.bigrams)]
            deltas = [table[rows] for table, rows in zip(direction, updated_rows, strict=True)]
            squared_norm = sum(np.vdot(delta, delta) for delta in deltas)
            step = min(violation / squared_norm, cost - step_totals[index]) if squared_norm else 0.0
            if squared_norm and step == violation / squared_norm:
                max_violation = max(max_violation, violation)
            else:
                clipped_count += 1
            step_totals[index] += step
            for table, scratch, rows, delta in zip(weights, direction, updated_rows, deltas, strict=True):
                table[rows] += step * delta
                scratch[rows] = 0
        log(
            f"iter={iteration} terr={token_errors / token_count:.5f} serr={sentence_errors / len(sentences):.5f} "
            f"act={len(active)} uact={clipped_count} obj={sum(np.vdot(table, table) for table in weights):.5f} "
            f"kkt={max_violation:.5f}"
        )
        converged_epochs = 0 if max_violation else converged_epochs + 1
        if converged_epochs == 2:
            break
        if converged_epochs:
            correct_streaks[:] = 0
        checkpoint.save_if_due(iteration, converged_epochs=converged_epochs, **arrays)
    return weights
