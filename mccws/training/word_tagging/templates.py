"""The feature templates of the two CRFs."""

import re

from mccws.runtime.word_tagging import features


def _expand_templates(*templates: str) -> tuple[str, ...]:
    """Convert templates such as `WORD[-1] WORD[0]`, which name the columns of `features`, to CRF++'s syntax."""
    return tuple(
        f"U{index}:" + re.sub(r"(\w+)\[(-?\d)]", lambda match: f"%x[{match[2]},{vars(features)[match[1]]}]", template)
        for index, template in enumerate(templates)
    )


TAG_TEMPLATES = _expand_templates(
    "WORD[0]",
    "TAG_PROFILE[0]",
    "FIRST_CHARACTER[0] SHAPE[0]",
    "LAST_CHARACTER[0] SHAPE[0]",
    "PREFIX[0]",
    "SUFFIX[0]",
    "JIEBA_TAG[0] TOP_TAG[0]",
    "JIEBA_TAG[0] SHAPE[0]",
    "CHARACTER_TAGS[0] AFFIX_TAGS[0]",
    "CLUSTER[0] TOP_TAG[0]",
    "CLUSTER[0] SHAPE[0]",
    "CLUSTER[1] TOP_TAG[0]",
    "CLUSTER[-1] TOP_TAG[0]",
    "WORD[-2]",
    "WORD[-1]",
    "WORD[1]",
    "WORD[2]",
    "TAG_PROFILE[1]",
    "WORD[-1] WORD[0]",
    "WORD[0] WORD[1]",
    "WORD[-1] WORD[1]",
    "WORD[0] TOP_TAG[-1]",
    "WORD[0] TOP_TAG[1]",
    "TAG_PAIR[0] WORD[-1]",
    "TAG_PAIR[0] WORD[1]",
    "TOP_TAG[0] TOP_TAG[-1] TOP_TAG[1]",
    "TOP_TAG[0] TOP_TAG[1] TOP_TAG[2]",
    "TOP_TAG[0] TOP_TAG[-1] TOP_TAG[-2]",
    "PREVIOUS_VERB[0]",
    "PREVIOUS_VERB[0] NEXT_FUNCTION_WORD[0]",
    "TOP_TAG[0] TOP_TAG[1] NEXT_FUNCTION_WORD[0]",
)
NAME_TEMPLATES = _expand_templates(
    "WORD[0]",
    "WORD[-1]",
    "WORD[1]",
    "WORD[-1] WORD[0]",
    "WORD[0] WORD[1]",
    "LAST_CHARACTER[0] SHAPE[0]",
    "WORD[0] PREDICTED_TAG[-1]",
    "PREDICTED_TAG[0] SHAPE[0] PREDICTED_TAG[1] SHAPE[1]",
    "PREDICTED_TAG[0] SHAPE[0] PREDICTED_TAG[-1] SHAPE[-1]",
    "PREDICTED_TAG[0] PREDICTED_TAG[1] PREDICTED_TAG[2]",
    "CLUSTER[0] PREDICTED_TAG[0]",
)
