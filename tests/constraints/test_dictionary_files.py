"""Dictionaries saved by spreadsheets and by other tools."""

import io

import pytest

from mccws import MccwsError, jieba
from mccws.constraints.dictionary_entries import Entry, read_entries

WORDS = ["青禾云盘", "蓝湾果园", "星河路由"]
LAYOUTS = [
    ("", "{word},产品"),
    ("", "{word},术语"),
    ("", "{word}\tkeyword"),
    ("", "{word},"),
    ("", '"{word}"'),
    ("", '"{word}","一种产品, 很好"'),
    ("", '{word},"第一行\n第二行"'),
    ("", "{word}，5"),
    ("", "{word}，产品"),
    ("", "{word};5;n"),
    ("", "{word}, 5"),
    ("", "{word}\t产品"),
    ("", "{word}\tns\t100000"),
    ("", "{word}\tns 1000 n 20"),
    ("", "{word}\t5\tn"),
    ("", "{word} \t 395499"),
    ("", '{word},"395,499"'),
    ("", "{index}\t{word}"),
    ("", "P00{index},{word}"),
    ("", "产品,{word}"),
    (",word\n", "{index},{word}"),
    (",0\n", "{index},{word}"),
    ("\tword\n", "{index}\t{word}"),
    ("Word\tCount\n", "{word}\t5"),
    ("序号,备注,词语\n", "{index},第{index}条,{word}"),
    ("产品词表,\n,\n名称,类别\n", "{word},产品"),
    ("基本信息,统计,\n词语,词频,词性\n", "{word},5,n"),
    ("", "2027-01-1{index},{word}"),
    ("", "2027年1月1{index}日\t{word}"),
    ("", "{index}.5%,{word}"),
    ("", "\u200b{word}\u200b"),
]


@pytest.mark.parametrize("format", [None, "jieba"])
@pytest.mark.parametrize(("header", "row"), LAYOUTS)
def test_tables_give_their_words(bundled, write, format, header, row):
    content = header + "".join(row.format(index=index, word=word) + "\n" for index, word in enumerate(WORDS))
    path = write("words.csv", "\ufeff" + content.replace("\n", "\r\n"))
    assert [entry.word for entry in read_entries(path, format, "utf-8")] == WORDS
    assert {*WORDS} <= {*bundled.with_dictionary(path, format=format).cut("青禾云盘、蓝湾果园和星河路由")}


@pytest.mark.parametrize("format", [None, "jieba"])
@pytest.mark.parametrize(
    "content",
    [
        "青禾云盘,产品",
        ",word\n0,青禾云盘",
        '"青禾云盘"',
        "青禾云盘，5",
        "青禾云盘\t产品",
        "青禾云盘\tns\t100000",
        "甲\n青禾云盘,5\n乙",
    ],
)
def test_a_single_row_works(bundled, write, format, content):
    assert "青禾云盘" in bundled.with_dictionary(write("words", content), format=format).cut("把文件传到青禾云盘里")


@pytest.mark.parametrize(
    ("line", "tag", "frequency"),
    [
        ("青禾云盘 5.0 n", "n", 5),
        ("青禾云盘 nz", "nz", 0),
        ("青禾云盘 ns 100000", "ns", 0),
        ("青禾云盘 ns 10 n 2", "ns", 0),
        ("青禾云盘 5 产品", "产品", 5),
        ("青禾云盘 1e5", "", 100_000),
    ],
)
def test_the_recommended_option_reads_the_line(bundled, line, tag, frequency):
    with pytest.raises(MccwsError, match=r"entry 1: .*--jieba-dict"):
        bundled.with_dictionary([line])
    assert [*read_entries([line], "jieba", "")] == [Entry("青禾云盘", is_contextual=True, tag=tag, frequency=frequency)]


@pytest.mark.parametrize(
    ("option", "tag"),
    [("5\tnz", "nz"), ("ns\t100", "ns"), ("nz", "nz"), ("context", ""), ("context\tnz", "nz"), ("395499", "")],
)
def test_a_row_gives_its_part_of_speech(option, tag):
    assert [*read_entries([f"青禾云盘\t{option}"], None, "")] == [Entry("青禾云盘", is_contextual=True, tag=tag)]


def test_errors_recommend_no_option_that_the_call_lacks(write):
    with pytest.raises(MccwsError, match="double quotes") as ambiguous:
        [*read_entries(["小米 14"], None, "utf-8")]
    with pytest.raises(MccwsError, match="UTF-8") as undecodable:
        jieba.Tokenizer(write("words", "云计算".encode("gb18030")))
    assert "--" not in f"{ambiguous.value}{undecodable.value}"
    assert [*read_entries(['"小米 14"'], None, "")] == [Entry("小米 14")]


@pytest.mark.parametrize("content", ["再见,", "好吧,ok", "再见,\n好吧,ok", "甲乙\n再见,\n丙丁", '"好,吧\n好,'])
def test_load_userdict_loads_what_jieba_loads(content):
    tokenizer = jieba.Tokenizer()
    tokenizer.load_userdict(io.StringIO(f"{content}\n青禾云盘 5 n"))
    tokenizer.load_userdict(io.StringIO(content))
    assert "青禾云盘" in tokenizer.lcut("把文件传到青禾云盘里")


def test_counts_are_not_weights():
    entries = [*read_entries(["字符串\t395499", "初始化\t3", "青禾云盘\t0"], None, "")]
    assert entries == [Entry(word, is_contextual=True) for word in ("字符串", "初始化", "青禾云盘")]


def test_weights_keep_their_meaning():
    lines = ["马上\t8", "云盘\t10.5", "果园\thint", "路由\thint=200", "青禾云盘"]
    assert [entry.weight for entry in read_entries(lines, None, "")][:4] == [8, 10.5, 4, 200]
    assert [*read_entries(["马上\t8", "1984\t2.5"], None, "")] == [Entry("马上", 8), Entry("1984", 2.5)]


@pytest.mark.parametrize(
    "lines",
    [
        ["不入虎穴，焉得虎子", "你好，李焕英"],
        ["1,000"],
        ["Yahoo, Inc.", "青禾"],
        ['"', "词", "word"],
        ["\t青禾", "云盘"],
    ],
)
def test_word_lists_are_not_tables(lines):
    assert [*read_entries(lines, None, "")] == [Entry(line.strip()) for line in lines]


@pytest.mark.parametrize(
    ("content", "cause"), [("青禾,云盘,果园", "its own line"), ('青禾,"产品\n云盘,产品', "quoting")]
)
def test_malformed_tables_name_their_line(bundled, write, content, cause):
    with pytest.raises(MccwsError, match=f"words:1: .*{cause}"):
        bundled.with_dictionary(write("words", content))


def test_an_empty_word_column_is_an_error(bundled, write):
    with pytest.raises(MccwsError, match=r"words:2: .*column 1, is empty"):
        bundled.with_dictionary(write("words", "word,count\n,5\n,7"))


@pytest.mark.parametrize("suffix", [" 产品", "/nz", "|产品", " | n", "、云盘", " ORG", "\u3000产品"])
def test_an_unsupported_delimiter_is_an_error(suffix):
    lines = [word + suffix for word in WORDS]
    with pytest.raises(MccwsError, match="entry 1: 3 of 3 lines have fields separated by"):
        [*read_entries(lines, None, "")]
    assert [*read_entries([f'"{line}"' for line in lines], None, "")] == [*map(Entry, lines)]
    assert [*read_entries(lines, "plain", "")] == [*map(Entry, lines)]


@pytest.mark.parametrize("lines", [["华为 Mate", "小米 Pro", "苹果 mini"], ["公里/小时", "元/kg", "米/秒"]])
def test_names_with_separators_are_words(lines):
    assert [*read_entries(lines, None, "")] == [*map(Entry, lines)]


@pytest.mark.parametrize(
    "lines",
    [
        ["词性,词频,词语", "n,5,京东"],
        ["word;count", "京东;1 200"],
        ["词语,词频", "京东,#N/A"],
        ["词语,词频", "京东,5", "合计,5"],
    ],
)
def test_a_frequency_column_makes_every_word_contextual(lines):
    assert [*read_entries(lines, None, "")] == [Entry("京东", is_contextual=True)]
