"""The script of a letter, by Unicode block. A model's character table does not store scripts."""

import numpy as np

from mccws.jit.decorators import jit_no_refcount

# Letters of the COMMON script, such as ー, continue a run of any script. Those of unlisted blocks are OTHER_SCRIPT.
COMMON, LATIN, GREEK, CYRILLIC, ARABIC, THAI, HANGUL, HIRAGANA, KATAKANA, BOPOMOFO, OTHER_SCRIPT = range(11)

# Inclusive ranges. A later row overrides an earlier one.
_RANGES = {
    LATIN: "0000-02AF 1D00-1EFF 2070-214F 2183-2184 2C60-2C7F A720-A7FF AB30-AB6F FB00-FB06 FF21-FF5A",
    GREEK: "0370-03E1 03F0-03FF 1D26-1D2A 1F00-1FFF",
    CYRILLIC: "0400-052F 1C80-1C8F 1D2B-1D2B A640-A69F",
    ARABIC: "0600-06FF 0750-077F 0870-08FF FB50-FEFF",
    THAI: "0E00-0E7F",
    HANGUL: "1100-11FF 3130-318F A960-A97F AC00-D7FF FFA0-FFDC",
    HIRAGANA: "3040-309F",
    KATAKANA: "30A0-30FF 31F0-31FF FF66-FF9F",
    BOPOMOFO: "3100-312F 31A0-31BF",
    COMMON: "02B0-02FF 3031-3035 30FC-30FC FF70-FF70",
}
_BLOCKS = np.array(
    [
        [*(int(bound, 16) for bound in block.split("-")), script]
        for script, blocks in reversed(_RANGES.items())
        for block in blocks.split()
    ]
)


@jit_no_refcount
def get_script(code: int) -> int:
    """Return the script of the letter `code`."""
    if code < 0x2B0:
        return LATIN
    for row in range(len(_BLOCKS)):
        if _BLOCKS[row, 0] <= code <= _BLOCKS[row, 1]:
            return _BLOCKS[row, 2]
    return OTHER_SCRIPT
