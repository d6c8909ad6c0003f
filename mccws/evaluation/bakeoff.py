"""The summary block that the SIGHAN 2005 bakeoff's `score` script prints."""

from mccws.evaluation.matching import Sentences, find_error_spans
from mccws.evaluation.scores import Scores


def format_bakeoff_summary(name: str, gold: Sentences, predicted: Sentences, scores: Scores) -> str:
    """Format the summary for the prediction file `name`.

    Words are aligned by span, whereas the official script uses `diff`, so the last digit of a value can differ.
    """
    word_counts = [[*map(len, error)] for error in find_error_spans(gold, predicted)]
    substitutions = sum(map(min, word_counts))
    deletions = sum(gold_count for gold_count, _ in word_counts) - substitutions
    insertions = sum(predicted_count for _, predicted_count in word_counts) - substitutions
    counts = {
        "TOTAL INSERTIONS": insertions,
        "TOTAL DELETIONS": deletions,
        "TOTAL SUBSTITUTIONS": substitutions,
        "TOTAL NCHANGE": insertions + deletions + substitutions,
        "TOTAL TRUE WORD COUNT": scores.gold_words,
        "TOTAL TEST WORD COUNT": scores.predicted_words,
    }
    metrics = {
        "TOTAL TRUE WORDS RECALL": scores.recall,
        "TOTAL TEST WORDS PRECISION": scores.precision,
        "F MEASURE": scores.f1,
        "OOV Rate": scores.oov_rate,
        "OOV Recall Rate": scores.oov_recall,
        "IV Recall Rate": scores.iv_recall,
    }
    fields = {label: str(count) for label, count in counts.items()}
    fields |= {label: "--" if value is None else f"{value / 100:.3f}" for label, value in metrics.items()}
    lines = (f"=== {label}:\t{value}" for label, value in fields.items())
    return "\n".join(["=== SUMMARY:", *lines, "\t".join(["###", name, *fields.values()])])
