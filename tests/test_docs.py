"""The manual's examples run."""

import re
import tomllib

import pytest

import simcore
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [(page, re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)) for page in PAGES]
    return [pytest.param(texts, id=page.name) for page, texts in found if texts]


@pytest.mark.parametrize("texts", blocks("python"))
def test_python_examples_print_an_answer(texts, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(texts), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("texts", blocks("toml"))
def test_toml_examples_load(texts, tmp_path):
    for text in texts:
        (tmp_path / "example.toml").write_text(text, encoding="utf-8")
        tables = tomllib.loads(text)
        load = (
            simcore.load_scenario
            if "workloads" in tables
            else simcore.load_plans
            if "plans" in tables
            else tomllib.loads
        )
        assert load(text if load is tomllib.loads else tmp_path / "example.toml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_scenario_key_is_in_the_reference():
    from simcore.inputs.rates import Model
    from simcore.inputs.workload import Retries

    reference = (ROOT / "docs" / "scenarios.md").read_text(encoding="utf-8")
    keys = [key for table in (simcore.Scenario, simcore.Workload, Model, Retries) for key in table.model_fields]
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", reference)] == []
