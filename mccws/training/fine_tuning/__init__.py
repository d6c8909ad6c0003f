"""Fine-tuning: training that starts from a base model.

`starting_criteria` selects the base criterion for each corpus, `transfer` copies its weights, `corrections` completes
partial labels, and `report` compares the result with the base. The lexicon is in `mccws.training.lexicon.transfer`.
"""

from mccws.training.fine_tuning.transfer import FineTuningSource, transfer_weights

__all__ = ["FineTuningSource", "transfer_weights"]
