from itertools import pairwise

import pytest

WORDS = "我 喜欢 1/2\n#\n"
POS = "我/r 喜欢/v 1/2/m\n#/w\n"
ENTITIES = "王\tB-PER\n明\tE-PER\n在\tO\n京\tS-LOC\n沪\tS-LOC\n\n"


@pytest.fixture
def convert(run, write):
    def convert_through(text, *formats, options=()):
        for source, target in pairwise(formats):
            status, text, errors = run("convert", "--from", source, "--to", target, *options, write("a.txt", text))
            if status:
                return errors
        return text

    return convert_through


@pytest.mark.parametrize("scheme", ["bmes", "BIOES", "bio", "bilou"])
@pytest.mark.parametrize(
    ("text", "formats"),
    [
        (WORDS, ("words", "columns", "conllu", "words")),
        (POS, ("word_pos", "conllu", "columns", "word_pos")),
        ("王明/PER 在/O 京/LOC 沪/LOC\n", ("word_pos", "columns", "conllu", "word_pos")),
        ("我喜欢\n#\n", ("raw", "columns", "raw")),
    ],
)
def test_round_trips_lose_nothing(convert, text, formats, scheme):
    assert convert(text, *formats, options=("--scheme", scheme)) == text


def test_conversions_to_and_from_crfpp_data(convert):
    assert convert("\ufeff我\u3000图书馆\r\n", "words", "columns") == "我\tS\n图\tB\n书\tM\n馆\tE\n\n"
    assert convert("我 好\n\n了\n", "raw", "columns") == "我\n好\n\n了\n\n"
    assert convert("我\tH\tB\tS\n喜\tH\tE\tB\n欢\tH\tS\tE\n\n", "columns", "words") == "我 喜欢\n"


def test_an_illegal_sequence_from_crfpp_still_gives_words_and_is_reported(run, write):
    status, output, errors = run(
        "convert", "--from", "columns", "--to", "words", write("a", "我 E\n喜 B\n欢 M\n书 S\n了 B\n")
    )
    assert (status, output) == (0, "我 喜欢 书 了\n") and all(f"a:{line}: " in errors for line in (1, 4, 5))


def test_spaces_and_brackets_that_are_text_stay_text(convert):
    assert convert("我\tH\tS\n\u3000\tP\tS\n \tP\tS\n们\tH\tS\n", "columns", "words") == "我 们\n"
    assert convert("-DOCSTART- O\n\n我 O\n\u3000 O\n们 O\n", "columns", "raw") == "我\u3000们\n"
    assert convert("[1]/m [中央/n 电台/n]nt [/w\n", "word_pos", "words") == "[1] 中央 电台 [\n"


def test_a_new_scheme_keeps_tokens_and_their_columns(convert):
    text = "New\tx\tB-LOC\nYork\ty\tI-LOC\nis\tz\tO\n\n"
    assert convert(text, "columns", "columns", options=("--scheme", "bioes")) == text.replace("I-", "E-")
    assert convert(ENTITIES, "columns", "word_pos", "columns") == ENTITIES


def test_blank_lines_and_spaces_are_preserved_if_the_target_supports_them(convert):
    assert convert("我/r\n\n好/a\n\n", "word_pos", "words", "raw") == "我\n\n好\n\n"
    rows = "1\tNova\t_\tX\tFW\t_\t_\t_\t_\t_\n2\t好\t_\tADJ\tJJ\t_\t_\t_\t_\tSpaceAfter=No\n3\t了\t_\tPART\tSP\t_\t_\t_\t_\t_\n\n"
    assert convert(rows, "conllu", "raw") == "Nova 好了\n" and convert(rows, "conllu", "conllu") == rows
    assert (
        convert(rows, "conllu", "word_pos", options=("--pos-column", "xpos", "--separator", "_"))
        == "Nova_FW 好_JJ 了_SP\n"
    )
    assert convert(POS, "word_pos", "columns", options=("--no-tags",)) == convert(WORDS, "words", "columns")


def test_conversion_errors_name_the_cause(convert):
    assert "run `mccws segment` on it" in convert("我好\n", "raw", "words")
    assert "a.txt:1: the word '我' has no tag" in convert(WORDS, "words", "word_pos")
    assert "a.txt:2: the tag E continues" in convert("我 S\n好 E\n", "columns", "conllu")
    assert "unknown format 'xml'" in convert("", "xml", "words")
    assert "'--scheme'" in convert(WORDS, "words", "columns", options=("--scheme", "xml"))
    assert "a.txt:1: the tag 'a/b' contains '/'" in convert("我 S-a/b\n", "columns", "word_pos")
    assert "a.txt:1: the word '好' has no tag to write; --no-tags" in convert("我/r 好/\n", "word_pos", "columns")


@pytest.mark.parametrize(("output_format", "target"), [("bmes", "columns"), ("conllu", "conllu")])
def test_segment_and_convert_write_the_same_rows(run, write, convert, output_format, target):
    path = write("raw.txt", "我们明天去图书馆\n好\n")
    assert run("segment", "--format", output_format, path)[1] == convert(run("segment", path)[1], "words", target)


def test_the_formats_import_neither_pyarrow_nor_datasets(python):
    code = "import sys, mccws.corpora.conversion, mccws.cli.output_formats\n"
    code += "print({'pyarrow', 'datasets'} & {*sys.modules})"
    assert python("-c", code).stdout.strip() == b"set()"
