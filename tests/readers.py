"""For each type of input file: a canonical example, and a function that parses it into a comparable value."""

import mccws
from mccws.corpora.formats.readers import read_file
from mccws.corpora.manifest import read_manifest
from mccws.crfpp.data import read_data_file
from mccws.linear.templates import compile_templates, parse_templates
from mccws.system.text_files import read_lines
from mccws.training.config.resolution import resolve_config
from mccws.training.data.embeddings import read_word2vec


def make_corpus_reader(format):
    return lambda path: [sentence._replace(line=0, joined=()) for sentence in read_file(path, format) if sentence.words]


def make_dictionary_reader(format):
    return lambda path: mccws.load().with_dictionary(path, format=format).cut("安娜用Nova Pad 3买豆制品，从马上下来")


def read_templates(path):
    return compile_templates(parse_templates(read_lines(path), path, 2)).tolist()


def read_embeddings(path):
    characters, rows = read_word2vec(path)
    return characters, rows.tolist()


def format_conllu_rows(*rows):
    return "".join(f"{index}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}\n" for index, form, tag, misc in rows) + "\n"


CONLLU = (
    "# sent_id = 1\n# text = 我们去 图书馆\n"
    + format_conllu_rows(
        ("1-2", "我们", "_", "SpaceAfter=No"),
        (1, "我", "PRON", "_"),
        (2, "们", "PART", "_"),
        (3, "去", "VERB", "_"),
        ("3.1", "到", "VERB", "_"),
        (4, "图书馆", "NOUN", "_"),
    )
    + format_conllu_rows((1, "#", "SYM", "_"))
)
MANIFEST = """corpora:
  新闻:
    format: conllu
    train: [a.txt, {path: b.txt, format: words}]
    weight: 2

groups: {all: [新闻]}
"""

READERS = {
    "words": ("我们 明天 去 图书馆\n\n你 好 ！\n", make_corpus_reader("words")),
    "word_pos": ("[中央/n 电台/n]nt 说/v\n\n1/2/m 好/a\n", make_corpus_reader("word_pos")),
    "conllu": (CONLLU, make_corpus_reader("conllu")),
    "columns": ("图 B\n书 M\n馆 E\n\n好 S\n你 B\n们 E\n", make_corpus_reader("columns")),
    "entities": ("王 B-PER\n明 I-PER\n在 O\n\n京 B-LOC\n", make_corpus_reader("columns")),
    "partial": ("每天 吃 [华 法林] 三|毫+克\n\n好|\\[\n", make_corpus_reader("partial")),
    "lexicon": ("图书馆 5\n\n明天\n", make_corpus_reader("lexicon")),
    "dictionary": ("娜用\nNova Pad 3\n\n豆制品\t豆|制品\n上下\thint=20\n", make_dictionary_reader(None)),
    "jieba dictionary": ("娜用 n\n\n买豆\n上下 99999999 v\n", make_dictionary_reader("jieba")),
    "vectors": ("3 2\n我 0.1 -2e-1\n我们 1 1\n\n们 3 4\n", read_embeddings),
    "templates": ("# 模板\nU01:%x[-1,0]/%x[0,1]\n\nB\n", read_templates),
    "crf data": ("图 n B\n书 n E\n\n好 a S\n", lambda path: [sentence.rows for sentence in read_data_file(path, "utf-8")]),
    "manifest": (MANIFEST, read_manifest),
    "config": ("# 设置\nunits: 64\n\nmarkers: false\nwordhood: two-way\nlearning_rate: 1e-3\n", lambda path: resolve_config(path=path)),
}  # fmt: skip
