"""`mccws.jieba.analyse` against real jieba and real Whoosh."""

import pickle
from importlib import import_module

import jieba.analyse as real_analyse
import pytest
from whoosh.fields import ID, TEXT, Schema
from whoosh.index import create_in, open_dir
from whoosh.qparser import QueryParser

import mccws
from mccws.jieba import analyse, posseg

PASSAGE = "神经网络是人工智能的基础。北京的研究人员训练神经网络，用神经网络识别图像，并在北京发表论文。"
FLAGS = ("n", "ns", "nz", "v", "vn")


def flatten_keywords(keywords):
    return [item for keyword in keywords for item in (keyword if isinstance(keyword, tuple) else [keyword])]


@pytest.mark.parametrize("class_name", ["TFIDF", "TextRank"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"topK": 3, "withWeight": True},
        {"topK": None, "withFlag": True},
        {"topK": 0, "allowPOS": ["ns", "n"]},
        {"allowPOS": FLAGS, "withFlag": True, "withWeight": True},
        {"allowPOS": (), "withWeight": True},
    ],
)
def test_results_equal_the_originals_on_the_same_words_and_files(write, class_name, options):
    arguments = [str(write("idf", "神经网络 2.5\n北京 4\n图像 9\n论文 7.25\n"))] * (class_name == "TFIDF")
    actual, expected = (getattr(module, class_name)(*arguments) for module in (analyse, real_analyse))
    expected.tokenizer, expected.postokenizer = actual.tokenizer, actual.postokenizer
    expected.stop_words = {*actual.stop_words}
    results = []
    for extractor in (actual, expected):
        extractor.set_stop_words(str(write("stop", "基础\n")))
        results.append(extractor.extract_tags(PASSAGE, **options))
    assert [*map(type, results[0])] == [*map(type, results[1])] and type(results[0]) is list
    for item, expected_item in zip(*map(flatten_keywords, results), strict=True):
        assert item == (pytest.approx(expected_item) if isinstance(item, float) else expected_item)


def test_default_keywords():
    assert analyse.extract_tags(PASSAGE.encode(), 1) == analyse.textrank(PASSAGE, 1) == ["神经网络"]
    assert analyse.tfidf(PASSAGE, 10, True) == mccws.extract_keywords(PASSAGE)
    assert analyse.extract_tags(PASSAGE, allowPOS="ns", withFlag=True) == [posseg.pair("北京", "ns")]
    assert analyse.extract_tags("") == analyse.textrank("") == []
    assert pickle.loads(pickle.dumps(analyse.extract_tags))(PASSAGE) == analyse.extract_tags(PASSAGE)


def test_extractors_share_no_state(write):
    extractor, expected = analyse.TFIDF(), analyse.extract_tags(PASSAGE, withWeight=True)
    extractor.set_stop_words(write("stop", "\ufeff神经网络\r\n"))
    extractor.idf_freq["论文"] = 1000
    assert extractor.extract_tags(PASSAGE)[0] == "论文" and "神经网络" not in extractor.extract_tags(PASSAGE)
    assert analyse.TFIDF().extract_tags(PASSAGE, withWeight=True) == expected


def test_the_graph_ranks_like_the_original():
    graphs = [
        import_module(f"{module.__name__}.textrank").UndirectWeightedGraph() for module in (analyse, real_analyse)
    ]
    for graph in graphs:
        for edge in [("c", "a", 2), ("a", "a", 1), ("b", "c", 0.5), ("d", "e", 1)]:
            graph.addEdge(*edge)
    assert graphs[0].rank() == pytest.approx(graphs[1].rank())


def test_the_analyzer_gives_the_tokens_of_the_original():
    def list_tokens(module):
        tokens = module.ChineseAnalyzer()("今天 the Running dogs，的 下雨")
        return [(token.text, token.original, token.pos, token.startchar, token.endchar) for token in tokens]

    assert list_tokens(analyse) == list_tokens(real_analyse)


def test_whoosh_indexes_searches_and_highlights(tmp_path):
    documents = ["2024年人工智能大会在北京开幕", "修改nginx.conf文件", "他在中国科学院读书"]
    schema = Schema(path=ID(stored=True), content=TEXT(stored=True, analyzer=analyse.ChineseAnalyzer()))
    with create_in(str(tmp_path), schema).writer() as writer:
        for index, document in enumerate(documents):
            writer.add_document(path=str(index), content=document)
    index = open_dir(str(tmp_path))
    with index.searcher() as searcher:
        for query, path in [("人工智能", "0"), ("智能", "0"), ("2024", "0"), ("NGINX", "1"), ("科学院", "2")]:
            (hit,) = searcher.search(QueryParser("content", index.schema).parse(query))
            assert hit["path"] == path and f">{query.lower()}</b>" in hit.highlights("content")
        assert searcher.search(QueryParser("content", index.schema).parse("银行")).is_empty()


def test_an_idf_file_is_parsed_again_only_if_its_content_changed(write):
    extractor = analyse.TFIDF(path := write("idf", "专家 2\n"))
    table = extractor.idf_freq
    extractor.set_idf_path(path)
    assert extractor.idf_freq is table
    extractor.set_idf_path(write("idf", "专家 3\n"))
    assert extractor.idf_freq == {"专家": 3}
