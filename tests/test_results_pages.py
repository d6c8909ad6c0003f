"""A script replaces its own section of a page in results/, and no other text."""

from scripts.measurement import results

PAGE = "# Speed\n\nIntroduction.\n\n## Calls\n\nOld.\n\n### Details\n\nOld.\n\n## Calls in bulk\n\nUnchanged.\n"


def test_a_section_is_replaced_with_its_subsections():
    expected = "# Speed\n\nIntroduction.\n\n## Calls\n\nNew.\n\n## Calls in bulk\n\nUnchanged.\n"
    assert results.replace_section(PAGE, "## Calls\n\nNew.") == expected


def test_a_new_section_is_appended():
    assert results.replace_section(PAGE, "## GPU\n\nNew.") == PAGE + "\n## GPU\n\nNew.\n"


def test_a_section_records_its_command_without_local_paths(tmp_path, monkeypatch):
    (tmp_path / "speed.md").write_text(PAGE)
    monkeypatch.setattr(results, "RESULTS_DIRECTORY", tmp_path)
    monkeypatch.setattr("sys.argv", ["/src/scripts/speed/benchmark_calls.py", "/data/ten.yaml", "--out", "/data/runs"])
    results.write_section("speed.md", "Calls", results.format_table(("job", "mccws", "jieba"), [("cut", 1.234)]))
    page = (tmp_path / "speed.md").read_text()
    assert "## Calls\n\n| job | mccws | jieba |\n| --- | --- | --- |\n| cut | 1.23 |  |\n\n*Measured on " in page
    assert page.endswith(
        "`python -m scripts.speed.benchmark_calls MANIFEST --out DIR`.*\n\n## Calls in bulk\n\nUnchanged.\n"
    )
