"""The linear-chain CRF: Viterbi decoding, n-best decoding, forward-backward and the loss, for any tag set.

It has no parameters: `mccws.encoders`, `mccws.linear` and `mccws.runtime.backends` compute the scores.

Every function takes the same three arrays:

    emissions           float [positions, tags]       -inf where a constraint forbids a tag
    transitions         float [matrices, tags, tags]  [previous, next]; -inf where a transition is not allowed
    transition_indices  int32 [positions]             the matrix that leads into each position; [0] is unused

A path's score is the sum of its emissions and transitions. A batch of sequences is concatenated, joined by a
matrix of zeros, which makes them independent. At least one path must be allowed.
"""

BMES_TAG_COUNT = 4  # The kernels are also specialized for this tag count, which unrolls their loops.
