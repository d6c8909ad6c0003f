import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mccws import MccwsError, jieba
from mccws.constraints import dictionary_trie

NAMES = ["Nova Pad 3", "安娜·林", "[偷笑]", "C++"]


def test_an_entry_wins_among_many_and_the_original_is_unchanged(bundled):
    rng = random.Random(0)
    unrelated = ["".join(chr(rng.randrange(0x8000, 0x9000)) for _ in range(3)) for _ in range(100_000)]
    segmenter = bundled.with_dictionary(["到青禾云盘", *unrelated])
    for criterion in bundled.criteria:
        assert "到青禾云盘" in segmenter.cut("把文件传到青禾云盘里", criterion)
    assert "到青禾云盘" not in bundled.cut("把文件传到青禾云盘里")


def test_entries_may_hold_spaces_and_symbols(bundled):
    for criterion in bundled.criteria:
        words = bundled.with_dictionary(NAMES).cut("安娜·林用Nova Pad 3学C++[偷笑]", criterion)
        assert words == ["安娜·林", "用", "Nova Pad 3", "学", "C++", "[偷笑]"]


@pytest.mark.parametrize(
    "text", ["AIR航班起飞了", "Nova Pad 30很贵", "看http://a.org/AI/x吧", "他在北京读书", "赞👍🏽"]
)
def test_a_dictionary_does_not_change_text_without_a_valid_match(bundled, text):
    assert bundled.with_dictionary(["AI", "👍", *NAMES]).cut(text) == bundled.cut(text)


def test_entries_match_in_either_script_and_width(bundled):
    assert bundled.with_dictionary(["传到云盘AI"]).cut("傳到雲盤ＡＩ") == ["傳到雲盤ＡＩ"]


def test_a_hint_applies_only_with_enough_weight(bundled):
    assert "们明" not in bundled.with_dictionary(["们明\thint"]).cut("我们明天去")
    assert "们明" in bundled.with_dictionary(["们明\t60"]).cut("我们明天去")
    assert "北京大学" in bundled.with_dictionary(["北京大学\thint=15"]).cut("他在北京大学读书", "ctb")


@pytest.mark.parametrize("option", ["豆|制品", "豆 制品", "豆｜制品"])
def test_a_forced_cut_holds(bundled, option):
    words = bundled.with_dictionary([f"豆制品\t{option}", "豆制品", "豆制品很好吃"]).cut("豆制品很好吃")
    assert words[:2] == ["豆", "制品"]


def test_overlaps_go_to_the_longest_then_the_leftmost_in_any_order(bundled):
    for entries in permutations(["甲乙", "乙丙丁", "丙丁戊", "戊己", "戊己\thint"]):
        assert bundled.with_dictionary(entries).cut("甲乙丙丁戊己") == ["甲", "乙丙丁", "戊己"]


@given(st.lists(st.text("天天向 a1.|\t", max_size=5), max_size=6), st.text("天向 a1.\n", max_size=30))
def test_any_dictionary_preserves_the_text(bundled, entries, text):
    try:
        segmenter = bundled.with_dictionary(
            [*entries, "天天", "天天天\t2", "向 天\tcontext", "天向天\tcontext", "天 向\t天|向"], format="plain"
        )
    except MccwsError as error:
        assert "dictionary entry" in str(error)
        return
    assert "".join("".join(segmenter.cut(text)).split()) == "".join(text.split())
    assert all(token.confidence > 0 for token in segmenter.tokenize(text, confidence=True))


def test_a_file_may_have_a_bom_crlf_and_blank_lines(bundled, write):
    path = write("词 典.txt", "\ufeff到青禾\r\n\r\n  Nova Pad 3 \r\n盘里\t")
    assert bundled.with_dictionary(path).cut("到青禾Nova Pad 3盘里") == ["到青禾", "Nova Pad 3", "盘里"]


def test_search_mode_has_every_match(bundled):
    tokens = bundled.with_dictionary(["青禾", "青禾云盘"]).tokenize_for_search("到青禾云盘")
    assert [token.text for token in tokens][:3] == ["到", "青禾", "青禾云盘"]


def test_dictionaries_accumulate(bundled):
    assert bundled.with_dictionary(["们明"]).with_dictionary([]).with_dictionary(["天去"]).cut("我们明天去") == [
        "我",
        "们明",
        "天去",
    ]


def test_jieba_files(bundled, write):
    path = write("jieba.txt", "\ufeff云计算 5 n\r\n们明 1\n今天去 v\n的书\n")
    segmenter = bundled.with_dictionary(path, format="jieba")
    assert {"云计算", "今天去", "的书"} <= set(segmenter.cut("今天去图书馆看云计算的书"))
    assert "们明" not in segmenter.cut("我们明天来")


@pytest.mark.parametrize(
    "line",
    [
        "云计算 5 n",
        "云计算 5",
        "凯特琳 nz",
        "easy_install 3 eng",
        "卡拉OK 10",
        "C++ 100",
        "维生素C nz",
        "云盘 10 brand",
        "青禾云盘 5.0 n",
        "蓝湾果园 ns 100000",
    ],
)
def test_jieba_lines_are_never_misread(bundled, write, line):
    with pytest.raises(MccwsError, match=r"words.txt:2: .*--jieba-dict.*--plain-dict"):
        bundled.with_dictionary(write("words.txt", f"青禾\n{line}\n"))
    assert bundled.with_dictionary([line], format="plain").cut(line) == [line]


@pytest.mark.parametrize("line", ["豆制品\t豆|腐", "马上\thint=high", "长" * 1001])
def test_bad_entries_name_their_line(bundled, write, line):
    with pytest.raises(MccwsError, match=r"words.txt:1: "):
        bundled.with_dictionary(write("words.txt", line))


def make_contextual_cutters(segmenter, word):
    """Return a `cut` function for each way to add `word` as a contextual entry."""
    lines = [word, f"{word} 3", f"{word} 100000 nz"]
    cutters = [segmenter.with_dictionary([line], format="jieba").cut for line in lines]
    for frequency in (None, 100):
        tokenizer = jieba.Tokenizer()
        tokenizer.add_word(word, frequency)
        cutters.append(tokenizer.lcut)
    return [*cutters, segmenter.with_dictionary([f"{word}\tcontext"]).cut]


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("王者荣耀", "他在打王者荣耀"),
        ("人民的名义", "我在看人民的名义"),
        ("京东", "我在京东买书"),
        ("凯特琳", "输入一个带凯特琳的标题"),
        ("你好，李焕英", "他去看你好，李焕英了"),
        ("USB接口", "这个USB接口坏了"),
        ("Nova Pad X", "安娜用Nova Pad X看书"),
    ],
)
def test_a_contextual_entry_is_kept_where_it_fits(bundled, word, text):
    for cut in make_contextual_cutters(bundled, word):
        assert word in cut(text)
    segmenter = bundled.with_dictionary([f"{word}\tcontext"])
    expected = segmenter.cut(text)
    assert [token.text for token in segmenter.tokenize(text, confidence=True)] == expected
    assert segmenter.n_best(text, 2)[0].words == expected == segmenter.cut_many(["我们", text, "好"])[1]


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("京东", "北京东城区"),
        ("美的", "这是一个完美的方案"),
        ("天猫", "今天猫不吃饭"),
        ("数据", "数据库"),
        ("和服", "产品和服务"),
        ("研究生", "研究生命的起源"),
        ("书", "他在图书馆"),
    ],
)
def test_a_contextual_entry_does_not_match_elsewhere(bundled, word, text):
    for cut, cut_without_entry in zip(
        *(make_contextual_cutters(bundled, item) for item in (word, "甲乙")), strict=True
    ):
        assert cut(text) == cut_without_entry(text)


def test_a_plain_entry_beats_a_longer_contextual_one(bundled):
    assert "王者" in bundled.with_dictionary(["王者荣耀\tcontext", "王者"]).cut("他在打王者荣耀")


@pytest.mark.parametrize("line", ["们明 0", "们明 5"])
def test_search_mode_omits_deleted_and_crossing_entries(bundled, line):
    segmenter = bundled.with_dictionary([line], format="jieba")
    assert segmenter.tokenize_for_search("我们明天去") == bundled.tokenize_for_search("我们明天去")


def test_search_mode_has_contextual_entries_inside_a_word(bundled):
    segmenter = bundled.with_dictionary(["青禾云盘", "禾云\tcontext"])
    assert "禾云" in [token.text for token in segmenter.tokenize_for_search("到青禾云盘")]


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("著名", "他拿着名片进门"),
        ("著作", "他拿着作业本"),
        ("土著", "本土着力发展"),
        ("论著", "他们讨论着问题"),
        ("着名", "著名的人"),
        ("拿着", "他拿著名画家的画"),
        ("乾坤", "他干坤的活"),
        ("乾照", "他干照相的活"),
        ("若干", "若乾隆在世"),
        ("幺妹", "什么妹妹"),
        ("幺妹", "什麼妹妹"),
        ("什么", "为什幺"),
        ("魏徵", "北魏征兵"),
    ],
)
def test_an_entry_never_matches_a_different_simplified_word(bundled, word, text):
    assert bundled.with_dictionary([word]).tokenize_for_search(text) == bundled.tokenize_for_search(text)
    assert bundled.with_dictionary([word]).cut(text) == bundled.cut(text)


@pytest.mark.parametrize(
    "spellings",
    [
        ("他看着我", "他看著我"),
        ("很干净吧", "很乾淨吧"),
        ("大家干杯", "大家乾杯"),
        ("买芒果干", "買芒果乾"),
        ("干部们", "幹部們"),
        ("为什么呢", "為什麼呢"),
        ("很显著吧", "很顯著吧"),
        ("乾隆时", "乾隆時"),
        ("关于饼干", "關於餅乾"),
    ],
)
def test_ambiguous_characters_still_match_in_the_other_script(bundled, spellings):
    for word, text in permutations(spellings):
        assert bundled.with_dictionary([word]).cut(text) == [text]


@given(
    st.lists(
        st.sampled_from(
            ["甲乙", "乙丙丁", "乙丙丁\t乙|丙丁", "乙丙丁\t乙丙|丁", "丁戊\t60", "丁戊\t1", "甲乙丙\tcontext", "戊己"]
        ),
        max_size=20,
    )
)
def test_entries_added_one_by_one_equal_those_added_at_once(bundled, lines):
    segmenter, text = bundled.with_dictionary([f"子{index}" for index in range(100)]), "甲乙丙丁戊己，丁戊甲乙丙"
    expected = segmenter.with_dictionary(lines).cut(text)
    for line in lines:
        segmenter = segmenter.with_dictionary([line])
    assert segmenter.cut(text) == expected


def test_adding_words_does_not_reindex_the_dictionary(monkeypatch):
    tokenizer, indexed_counts = jieba.Tokenizer(), []
    tokenizer.load_userdict([f"子{index}丑" for index in range(20_000)])
    tokenizer.initialize()
    list_spellings = dictionary_trie.list_spellings
    monkeypatch.setattr(
        dictionary_trie, "list_spellings", lambda *args: indexed_counts.append(len(args[1])) or list_spellings(*args)
    )
    for index in range(400):
        word = f"第{index}号云盘"
        tokenizer.add_word(word)
        assert tokenizer.lcut(word) == [word]
        if index % 10 == 0:
            tokenizer.del_word(word)
            assert word not in tokenizer.lcut_for_search(word)
    assert 440 <= sum(indexed_counts) < 15_000
    assert tokenizer.lcut("第1号云盘，子7丑") == ["第1号云盘", "，", "子7丑"]


def test_threads_see_the_words_that_they_add():
    tokenizer, words = jieba.Tokenizer(), [f"第{index}号云盘" for index in range(200)]

    def add_and_cut(word):
        tokenizer.add_word(word)
        return tokenizer.lcut(word)

    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(add_and_cut, words)] == [[word] for word in words]


@pytest.mark.parametrize("format", [None, "jieba"])
@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("QQ音乐盒", "qq音乐盒"),
        ("nova pad pro", "Nova PAD Pro"),
        ("到iPhone里", "到ＩＰＨＯＮＥ里"),
        ("οδος 路", "ΟΔΟΣ 路"),
    ],
)
def test_letter_case_is_ignored_only_on_request(bundled, format, word, text):
    line = f"{word} 5" if format else f'"{word}"'
    segmenter = bundled.with_dictionary([line], format=format, ignore_case=True)
    assert segmenter.cut(text) == pickle.loads(pickle.dumps(segmenter)).cut(text) == [text]
    sensitive = bundled.with_dictionary([line], format=format)
    assert sensitive.cut(word) == [word] and sensitive.cut(text) == bundled.cut(text) != [text]


def test_each_dictionary_has_its_own_case_rule(bundled, run, write):
    segmenter = bundled.with_dictionary(["到US去", "到us来"]).with_dictionary(["在IT里\t在I|T里"], ignore_case=True)
    assert segmenter.cut("到US去，到us来，在it里") == ["到US去", "，", "到us来", "，", "在i", "t里"]
    assert segmenter.cut("到us去，到US来") == bundled.cut("到us去，到US来")
    arguments = write("text", "到us去\n"), "--dict", write("words", "到US去\n"), "--ignore-case"
    assert run("segment", *arguments) == (0, "到us去\n", "")
