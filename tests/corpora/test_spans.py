import json

import pytest

from mccws import MccwsError
from mccws.corpora.formats.readers import read_file
from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry

TEXT = "😀王明在 青禾公司"
EXPECTED = [(["😀", "王明", "在", "青禾公司"], ["", "PER", "", "ORG"])]
TRIPLES = [[1, 3, "PER"], [5, 9, "ORG"]]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in TRIPLES]
VALUES = [{"start": start, "end": end, "text": TEXT[start:end], "labels": [label]} for start, end, label in TRIPLES]
RESULT = [*({"type": "labels", "value": value} for value in VALUES), {"type": "relation", "from_id": "a"}]
RECORDS = {
    "mccws": {"text": TEXT, "spans": [span | {"text": TEXT[span["start"] : span["end"]], "confidence": 0.9} for span in OBJECTS]},
    "doccano": {"id": 1, "text": TEXT, "label": TRIPLES[::-1], "Comments": []},
    "old doccano": {"data": TEXT, "labels": TRIPLES},
    "doccano relations": {"text": TEXT, "entities": [{"start_offset": start, "end_offset": end, "label": label} for start, end, label in TRIPLES], "relations": []},
    "label studio": {"data": {"text": TEXT}, "annotations": [{"was_cancelled": True, "result": []}, {"result": RESULT}]},
    "label studio ground truth": {"data": {"text": TEXT}, "annotations": [{"result": []}, {"ground_truth": True, "result": RESULT}]},
    "label studio min": {"text": TEXT, "label": VALUES, "annotation_id": 1},
    "utf-16": {"text": TEXT, "label": [value | {"start": value["start"] + 1, "end": value["end"] + 1} for value in VALUES]},
    "prodigy": {"text": TEXT, "spans": OBJECTS, "answer": "accept", "label": "NEWS"},
    "spacy doc": {"text": TEXT, "ents": OBJECTS, "tokens": []},
    "spacy span group": {"text": TEXT, "ents": [], "spans": {"sc": OBJECTS}},
    "spacy tuple": [TEXT, {"entities": TRIPLES}],
    "cluener": {"text": TEXT, "label": {"ORG": {"青禾公司": [[5, 8]]}, "PER": {"王明": [[1, 2]]}}},
    "untidy": {"Text": TEXT, "Spans": [["1", 3.0, " PER"], [4, 9, "ORG"], [5, 9, "ORG"]]},
}  # fmt: skip


def read_pairs(path):
    return [(sentence.words, sentence.labels) for sentence in read_file(path, "spans")]


@pytest.mark.parametrize("name", RECORDS)
def test_each_export_gives_the_same_sentence_as_lines_or_as_an_array(write, name):
    line, records = json.dumps(RECORDS[name]), [RECORDS[name]] * 2
    for content in (
        f"\ufeff\r\n{line}\r\n\r\n{line}",
        json.dumps(records),
        json.dumps(records, indent=2),
        f"[{line},\n{line}]",
    ):
        assert read_pairs(write("a.jsonl", content)) == EXPECTED * 2


def test_skipped_records_are_omitted_and_a_document_is_split_into_lines(write):
    records = [
        {"text": "甲", "spans": [], "answer": "reject"},
        {"data": {"text": "乙"}, "annotations": []},
        {"text": "丙", "answer": "accept"},
        {"text": "丁\r\n\r\n王明", "label": [[5, 7, "人 名"]]},
    ]
    path = write("a.jsonl", "\n".join(map(json.dumps, records)))
    assert read_pairs(path) == [(["丙"], [""]), (["丁"], [""]), (["王明"], ["人_名"])]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": "王明"}, "under the key `spans`"),
        ({"body": "王明", "spans": []}, "under the key `text`"),
        ({"text": "王明", "label": ["positive"]}, "a start, an end and one label"),
        ({"text": "王明", "label": "positive"}, "a list of spans"),
        ({"text": "王明", "label": [[-1, 2, "PER"]]}, "a start, an end and one label"),
        ({"text": "王明", "label": [[0, 3, "PER"]]}, "outside the text of 2"),
        ({"text": "王明", "label": [[1, 1, "PER"]]}, "is blank"),
        ({"text": "王明", "label": [[0, 2, "PER"], [0, 1, "X"]]}, "overlap; `repair_rows"),
        ({"text": "王明", "spans": [{"start": 0, "end": 2, "label": "PER", "text": "李"}]}, 'is "王明", not "李"'),
        ({"text": "王\ud83d", "spans": []}, "lone surrogate"),
        ({"text": "王明", "label": {"PER": {"王明": 3}}}, r"a list of \[start, end\]"),
        ({"data": {"text": TEXT}, "annotations": [{"result": []}, {"result": RESULT}]}, "annotations differ"),
        ({"data": {"text": TEXT}, "annotations": [3]}, "Label Studio's annotations"),
        ([3], "record 1: expected an object"),
    ],
)
def test_an_invalid_record_is_reported_with_its_line(write, record, message):
    with pytest.raises(MccwsError, match=f"a.jsonl:2: .*{message}"):
        read_pairs(write("a.jsonl", f"{json.dumps(RECORDS['mccws'])}\n{json.dumps(record)}\n"))


def test_a_manifest_reads_spans_as_entities_and_repairs_overlaps(write):
    write("a.jsonl", json.dumps({"text": TEXT, "label": [[5, 7, "LOC"], *TRIPLES]}))
    registry = Registry(
        read_manifest(write("m.yaml", "corpora: {a: {format: spans, train: a.jsonl, repair_rows: true}}"))
    )
    row = registry.read("a", "train")[0]
    assert (registry.get_task("a"), [(row["words"], row["labels"])]) == ("entities", EXPECTED)
    assert "1 spans that overlap a longer one" in next(registry.list_warnings(["a"]))


def test_conversion_to_columns_and_back_keeps_the_entities(write, run):
    status, columns, _ = run(
        "convert", "--from", "spans", "--to", "columns", write("a", json.dumps(RECORDS["cluener"]))
    )
    assert (status, columns.split("\n")[:3]) == (0, ["😀\tO", "王\tB-PER", "明\tE-PER"])
    assert (
        read_pairs(write("c", run("convert", "--from", "columns", "--to", "spans", write("b", columns))[1])) == EXPECTED
    )
