"""The READMEs and docs/ agree with the code: their examples run, and everything that they name exists."""

import ast
import inspect
import io
import json
import pkgutil
import re
import shlex
import sys
from functools import cache
from pathlib import Path

import pytest
import typer
import yaml

import mccws
import mccws.jieba
from mccws.cli import app
from mccws.corpora.manifest import read_manifest
from mccws.corpora.schema import get_sentences
from mccws.integrations.sklearn import Tokenizer
from mccws.text.tags import word_to_tags
from mccws.training.config.presets import PRESETS
from mccws.training.config.resolution import resolve_config

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
SYNOPSIS = re.compile(r" \[| [A-Z]{3,}\b")
NEEDS_DOWNLOAD = re.compile(r"fetch|runs/ten|--preset bert")
# Names from Python, other libraries and CRF++, and sample text.
EXTERNAL_NAMES = {"None", "ClassLabel", "DatasetDict", "CUDA_VISIBLE_DEVICES", "-C", "crf_learn", "crf_test", "get_module_res", "save_to_disk", "user_id", "sent_id", "tokenizer__criterion"}  # fmt: skip

COMMANDS = dict(typer.main.get_command(app).commands)
COMMANDS |= {f"crf {name}": command for name, command in COMMANDS["crf"].commands.items()}
COMMAND_LINE = re.compile(rf"(?:mccws )?({'|'.join(sorted(COMMANDS, reverse=True))})(?: (.*))?")

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def find_code_blocks(text, language):
    return [code for block_language, code in CODE_BLOCK.findall(text) if block_language == language]


def find_code_spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", CODE_BLOCK.sub("", text))]


def split_shell_lines(code):
    """Join the continuation lines of a synopsis, and remove comments."""
    return [re.sub(r"\s+# .*", "", line) for line in re.sub(r"\n +", " ", code).splitlines()]


def find_shell_commands(text):
    lines = [line for code in find_code_blocks(text, "") for line in split_shell_lines(code)]
    return [command for line in lines for command in re.split(r" \| (?=mccws )| && ", line.partition(" > ")[0])]


def get_options(*commands):
    return {name: option for command in commands for option in command.params for name in (*option.opts, *option.secondary_opts)}  # fmt: skip


@cache
def collect_source_names():
    """Collect the identifiers and string constants of the package, but no word of a comment or docstring."""
    fields = ("id", "name", "arg", "attr", "value")
    nodes = (node for path in ROOT.glob("mccws/**/*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    return {value for node in nodes for field in fields if isinstance(value := getattr(node, field, None), str)}


def check_option_names(command, arguments):
    for name in re.findall(r"(?<![\w-])(--[a-z-]+|-[a-zA-Z])", arguments):
        assert name in get_options(command), f"mccws {command.name} has no option {name}"


def check_synopsis(command, arguments):
    """Each option takes a value only if the synopsis shows one, and has the default and the choices shown."""
    check_option_names(command, arguments)
    for name, value in re.findall(r"(--[a-z-]+)(?: (\w[\w.,|]*))?", arguments):
        option = get_options(command)[name]
        assert option.is_flag != bool(value), f"{name}: is_flag is {option.is_flag}, but the value is {value!r}"
        assert not value.isdecimal() or option.default == int(value), f"the default of {name} is {option.default}"
        for choice in value.split("|") if "|" in value else ():
            help_text = " ".join(option.get_help_record(typer.Context(command)))
            assert choice in re.findall(r"\w+", help_text), f"{name} has no choice {choice}"


def check_shell_command(line):
    line = re.sub(r"^torchrun .* -m (?=mccws )|^MCCWS_MODEL=\w+ ", "", line)
    program, *arguments = line.split()
    if program == "mccws":
        match = COMMAND_LINE.fullmatch(line)
        assert match, f"unknown command: {line}"
        if SYNOPSIS.search(line):
            check_synopsis(COMMANDS[match[1]], match[2])
        else:
            COMMANDS[match[1]].make_context(match[1], shlex.split(match[2] or ""))
    elif program == "pip":
        for extra in re.findall(r"\[(\w+)\]", line):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text("utf-8"), f"unknown extra: {extra}"
    else:
        if program.endswith("python"):
            program = arguments[1].replace(".", "/") + ".py" if arguments[0] == "-m" else arguments[0]
        assert (ROOT / program).is_file(), f"no such script: {program}"
        for name in re.findall(r"--[a-z-]+", line) if program.endswith(".py") else ():
            assert f'"{name}"' in (ROOT / program).read_text("utf-8"), f"{program} has no option {name}"


def check_yaml(code, directory):
    """Parse a manifest, or a config under the preset whose encoder uses its keys."""
    path = directory / "example.yaml"
    path.write_text(code, "utf-8")
    keys = yaml.safe_load(code)
    if "corpora" in keys:
        read_manifest(path)
    else:
        resolve_config("bert" if any(key.startswith("transformer") for key in keys) else "fast", path)


def check_signature(call):
    """Some public function of that name has each keyword, with the default shown."""
    owners = (mccws.Segmenter, mccws.Tagger, mccws.jieba, sys.modules[Tokenizer.__module__])
    functions = [getattr(owner, call.func.id) for owner in owners if hasattr(owner, call.func.id)]
    documented = {(keyword.arg, ast.literal_eval(keyword.value)) for keyword in call.keywords}
    assert any(
        documented <= {(name, parameter.default) for name, parameter in inspect.signature(function).parameters.items()}
        for function in functions
    ), f"no such signature: {ast.unparse(call)}"


def check_code_span(span):
    """Check an inline command, option, path or Python name. Return False if `span` is none of those."""
    if span in EXTERNAL_NAMES:
        return False
    if match := COMMAND_LINE.fullmatch(span):
        check_option_names(COMMANDS[match[1]], match[2] or "")
    elif re.match(r"python |scripts/", span):
        check_shell_command(span)
    elif match := re.match(r"--[a-z-]+|-[a-zA-Z](?![a-zA-Z])", span):
        assert match[0] in get_options(*COMMANDS.values()), f"no command has the option {match[0]}"
    elif re.fullmatch(r"(mccws|tests|results|examples|docs|\.ci)/[\w./-]*|[a-z_/]+(\.py|\.toml|/)", span):
        assert (ROOT / span).exists() or (ROOT / "mccws" / span).exists(), f"no such path: {span}"
    elif re.fullmatch(r"mccws(\.\w+)+", span):
        pkgutil.resolve_name(span)
    elif re.fullmatch(r"\w+\(.*\)", span):
        check_signature(ast.parse(span).body[0].value)
    elif re.fullmatch(r"[a-zA-Z]+(_+[a-zA-Z]+)+|([A-Z][a-z]+)+", span):
        assert span in collect_source_names(), f"no such name in mccws/: {span}"
    else:
        return False
    return True


def check_page(text, directory):
    """Check everything that can be checked without running it. A page with nothing to check fails."""
    languages = {language for language, _ in CODE_BLOCK.findall(text)}
    assert languages <= {"", "python", "yaml", "json", "text"}, f"unchecked language among {languages}"
    commands, yaml_blocks = find_shell_commands(text), find_code_blocks(text, "yaml")
    for command in commands:
        check_shell_command(command)
    for code in yaml_blocks:
        check_yaml(code, directory)
    for code in find_code_blocks(text, "json"):
        json.loads(code)
    checked_span_count = sum(map(check_code_span, find_code_spans(text)))
    assert commands or yaml_blocks or checked_span_count, "nothing on this page is checked"


@pytest.fixture
def example_files(sample_corpora, write, tmp_path, monkeypatch):
    """Write the files that the examples name, and make their directory the working directory."""
    sentences = get_sentences(sample_corpora[0].train)[:20]

    def format_sentences(format_word, separator):
        return "".join(separator.join(map(format_word, words)) + "\n" for words in sentences)

    def format_entity(word):
        rows = zip(word, word_to_tags(len(word)), strict=True)
        return "".join(f"{character} {tag}-WORD\n" for character, tag in rows)

    def format_conllu(words):
        return "".join(f"{index}\t{word}\t_\tX\tx\t_\t_\t_\t_\t_\n" for index, word in enumerate(words, 1)) + "\n"

    contents = {
        "book.txt notes.txt": format_sentences(str, ""),
        "train.txt clinic.txt clinic-test.txt checked.txt": format_sentences(str, " "),
        "train.bmes dev.bmes test.bmes": format_sentences(format_entity, "") + "高 B-NAME\n勇 E-NAME\n： O\n男 O\n\n" * 30,
        "train.conllu test.conllu": "".join(map(format_conllu, sentences)),
        "199801.txt": format_sentences("{}/n".format, " ").encode("gb18030"),
        "terms.txt": "Nova Pad 3\n",
        "userdict.txt": "云计算 5 n\n".encode("gb18030"),
        "seg.template": "U0:%x[0,0]\nB\n",
        "manifest.yaml mine.yaml": "corpora: {news: {format: words, train: train.txt, test: train.txt}}",
    }  # fmt: skip
    for names, content in contents.items():
        for name in names.split():
            write(name, content)
    monkeypatch.chdir(tmp_path)
    for preset in ("fast", "ner", "pos", "tune"):
        monkeypatch.setitem(PRESETS, preset, PRESETS[preset] | {"max_epochs": 4})


def run_python_example(code, namespace):
    """Run each statement, and compare an expression's value with the list or tuple in its comment."""
    for statement in ast.parse(code).body:
        if not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), namespace)
            continue
        actual = repr(eval(ast.unparse(statement), namespace))
        if expected := re.search(r"# ([\[(].*)", code.split("\n")[statement.end_lineno - 1]):
            assert re.sub(r"0\.\d+|1\.0", "", actual) == re.sub(r"0\.\d+", "", expected[1])  # Confidences vary.


def run_pipeline(line, run, monkeypatch):
    (pipeline, _, output_path), output = line.partition(" > "), ""
    for command in pipeline.split(" | "):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(output.encode())))
        arguments = shlex.split(command)[1:]
        status, output, errors = run(*arguments, *["--overwrite"] * (arguments[0] == "train"))
        assert status == 0, (line, errors)
    if "--least-confident" in line:  # Label the boundaries, as the manual tells the reader to.
        output = output.replace(" ", "|")
    if output_path:
        Path(output_path).write_text(output, "utf-8")


def is_runnable(line):
    return line.startswith("mccws ") and not SYNOPSIS.search(line) and not NEEDS_DOWNLOAD.search(line)


def has_runnable_example(page):
    text = page.read_text("utf-8")
    return bool(find_code_blocks(text, "python")) or any(map(is_runnable, find_shell_commands(text)))


@pytest.mark.parametrize("page", [*filter(has_runnable_example, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, example_files, run, monkeypatch):
    namespace = {}
    for language, code in CODE_BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            run_python_example(code, namespace)
        elif language == "yaml" and code.startswith("corpora:") and page.name != "corpora.md":
            Path("manifest.yaml").write_text(code, "utf-8")  # Those of corpora.md name a dataset on the hub.
        elif not language:
            for line in filter(is_runnable, split_shell_lines(code)):
                run_pipeline(line, run, monkeypatch)


@parametrize_pages
def test_configs_commands_paths_and_names_are_valid(page, example_files, tmp_path):
    check_page(page.read_text("utf-8"), tmp_path)


@parametrize_pages
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", CODE_BLOCK.sub("", target.read_text("utf-8")))
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, f"{target.name} has no heading #{anchor}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Only prose, and `a sample`.", "nothing on this page is checked"),
        ("```yaml\nepochs: 3\n```", "unknown key 'epochs'"),
        ("```yaml\ncorpora: {a: {format: words}}\n```", "'corpora.a.train' is missing"),
        ("```sh\nmccws segment\n```", "unchecked language"),
        ("```\nmccws split book.txt\n```", "unknown command"),
        ("```\nmccws segment [FILE...]\n    [--seed N]\n```", "has no option --seed"),
        ("```\nmccws evaluate [--json FILE]\n```", "is_flag is True"),
        ("```\nmccws benchmark [--seeds 99]\n```", "the default of --seeds"),
        ("```\nmccws tag [--format jsonl|protobuf]\n```", "has no choice protobuf"),
        ("```\ntorchrun --nnodes 2 -m mccws train --epochs 3\n```", "No such option.*--epochs"),
        ("`python -m scripts.missing`", "no such script"),
        ("`--epochs`", "no command has the option"),
        ("`runtime/missing.py`", "no such path"),
        ("`mccws.split`", "no attribute 'split'"),
        ("`cut(text, keep_space=True)`", "no such signature"),
        ("`cut_everything`", "no such name"),
    ],
)
def test_invalid_page_fails(text, message, tmp_path):
    with pytest.raises(Exception, match=message):
        check_page(text, tmp_path)
