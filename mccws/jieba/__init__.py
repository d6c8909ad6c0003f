"""jieba's interface on an mccws model: `from mccws import jieba`."""

import logging
import re
import sys
import warnings
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from mccws.jieba._compat import *  # noqa: F403
from mccws.jieba.tokenizer import DEFAULT_DICT, Tokenizer  # noqa: F401
from mccws.runtime import pickles  # noqa: F401  Registers the modules that the pickles of 0.3.0 name.
from mccws.system.parallel import count_cores

__version__ = "0.42.1"  # The release of jieba whose interface this is. Programs compare it.
__license__ = "Apache-2.0"

Tokenizer.__module__ = __name__  # The name in users' pickles.

# Programs read, configure or replace these. None of them affects segmentation, and nothing is logged.
DEFAULT_DICT_NAME = "dict.txt"
DICT_WRITING: dict[str, Any] = {}
pool = None
default_logger, log_console = logging.getLogger(__name__), logging.StreamHandler()
re_eng = re.compile("[0-9A-Za-z]")
re_han_default = re.compile("([-#%&+._0-9A-Za-z\u4e00-\u9fd5]+)")
re_skip_default = re.compile(r"(\r\n|\s)")
re_userdict = re.compile(r"^(.+?)( [0-9]+)?( [a-z]+)?$")

dt = Tokenizer()
cut, lcut, cut_for_search, lcut_for_search = dt.cut, dt.lcut, dt.cut_for_search, dt.lcut_for_search
tokenize, initialize, load_userdict, set_dictionary = dt.tokenize, dt.initialize, dt.load_userdict, dt.set_dictionary
add_word, del_word, suggest_freq, user_word_tag_tab = dt.add_word, dt.del_word, dt.suggest_freq, dt.user_word_tag_tab
calc, get_DAG, get_dict_file = dt.calc, dt.get_DAG, dt.get_dict_file


def get_FREQ(k: str, d: Any = None) -> Any:
    """Return the frequency of the word `k` in `dt.FREQ`, or `d` if it is absent."""
    return dt.FREQ.get(k, d)


def setLogLevel(log_level: int | str) -> None:
    """Set `default_logger` to `log_level`."""
    default_logger.setLevel(log_level)


def enable_parallel(processnum: int | None = None) -> None:
    """Make `dt` segment the lines of a long text on `processnum` threads; None means all cores."""
    if processnum is not None and processnum < 1:
        raise ValueError(f"processnum must be at least 1, not {processnum}")
    dt.thread_count = processnum or count_cores()


def disable_parallel() -> None:
    """Make `dt` segment on the calling thread."""
    dt.thread_count = 1


def enable_paddle() -> None:
    """Do nothing: the model is already a neural network."""


def register_as_jieba() -> None:
    """Make every later `import jieba` in this process give this package, and likewise for its submodules."""
    package = sys.modules[__name__]
    if sys.modules.get("jieba", package) is not package:
        warnings.warn("jieba is already imported, and the modules that imported it keep using it", stacklevel=2)
    for name in [name for name in sys.modules if name.partition(".")[0] == "jieba"]:
        del sys.modules[name]
    # Without an alias, `import jieba.posseg` would execute that module a second time.
    for name in [__name__, *(module.name for module in walk_packages(package.__path__, f"{__name__}."))]:
        try:
            sys.modules[name.removeprefix("mccws.")] = import_module(name)
        except ModuleNotFoundError as error:
            if str(error.name).partition(".")[0] != "whoosh":
                raise


def __getattr__(name: str) -> Any:
    """Import a submodule on first access, as in `jieba.analyse.extract_tags`."""
    if name in ("analyse", "finalseg", "posseg"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
