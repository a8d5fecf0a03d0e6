import shlex
import subprocess
import sys

import pytest

from bclit.cli import main
from bclit.errors import BclitError
from bclit.publishing.request import make_request


def changed(**given):
    return make_request(["gene_test"], given).runs[0].changed["gene_test"]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("repeats", " 30", 30),
        ("horizon", "3", 3.0),
        ("standardise", "No", False),
        ("information", "GENES", "genes"),
        ("cohort", "007", "007"),
        ("genes", "ESR1, MYB", ["ESR1", "MYB"]),
        ("genes", '["ESR1", "NO"]', ["ESR1", "NO"]),
        ("patient", '{"age": 45}', {"age": 45}),
        ("patient", "age: 45, grade: high", {"age": 45, "grade": "high"}),
    ],
)
def test_text_becomes_the_declared_type(name, text, value):
    assert changed(**{name: text}) == {name: value}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("gene_test -p repeets 3", "Did you mean 'repeats'"),
        ("gene_test -p repeats many", "a whole number"),
        ("gene_test -p repeats 2.5", "a whole number"),
        ("gene_test -p repeats 1", "from 2 to 1000"),
        ("gene_test -p test_size nan", "from 0.1 to 0.5"),
        ("gene_test -p information both", "one of class, genes"),
        ("gene_test -p patient 45", "names with values"),
        ("gene_test -p patient '{age: 4, age: 5}'", "given twice"),
        ("gene_test -p genes '{AURKA: 0.5, BCL2: -0.3}'", "no weights"),
        ("gene_test -p genes AURKA=0.5,BCL2=-0.3", "no weights"),
        ("gene_test -p genes ESR1 -p genes MYB", "given 2 times"),
        ("gene_test -p where 'age < 50'", "columns with conditions"),
        ("gene_test -p cohort gse7390 -p where '{agee: 50}'", "Did you mean 'age'"),
        ("gene_test/selektion", "Did you mean 'selection'"),
        ("gene_tset", "Did you mean 'gene_test'"),
        ("gene_test -f absent.yml", "absent.yml"),
        ("gene_test -p cohort gbsg2", "lacks a block named 'expression'"),
        ("gene_test -p cohort gse7390 -p patient '{aeg: 4}'", "Did you mean 'age'"),
        ("gene_test -p cohort gse7390 -p horizon 40", "shorter horizon"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(arguments, words, tmp_path, capsys):
    assert main(["build", *shlex.split(arguments), "--out", str(tmp_path / "out")]) == 1
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_run_wins_over_the_command_line_over_the_file_over_the_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    (tmp_path / "study/mine.yml").touch()
    file = tmp_path / "study/runs.yml"
    file.write_text("cohort: mine.yml\nrepeats: 5\nseed: 1\nruns:\n- {}\n- {name: late, seed: 3}\n")
    first, second = make_request(["gene_test"], {"seed": "2"}, file, "smoke").runs
    assert (
        first.changed["gene_test"].items()
        >= {"cohort": "study/mine.yml", "repeats": 5, "seed": 2}.items()
    )
    assert (second.name, second.changed["gene_test"]["seed"]) == ("late", 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- a", "name: value"),
        ("a: [", "not valid YAML"),
        ("seed: 1\nseed: 2", "given twice"),
        ("seed: 2024-13-01", "a whole number"),
        pytest.param("seed: " + "9" * 5000, "a whole number, not .{0,90}$", id="long"),
        ("runs: 3", "must be a list"),
        ("runs: [{name: ../x}]", "folder"),
        ("runs: [{name: a}, {name: A}]", "Two runs"),
    ],
)
def test_a_bad_parameter_file_is_explained(text, words, tmp_path):
    (tmp_path / "p.yml").write_text(text)
    with pytest.raises(BclitError, match=words):
        make_request(file=tmp_path / "p.yml")


def test_a_file_means_what_was_typed(tmp_path):
    (tmp_path / "p.yml").write_text("seed: 010\ngenes: [NO, 1e5, 007]\npatient: {age: 045, er: no}")
    assert make_request(["gene_test"], file=tmp_path / "p.yml").runs[0].changed["gene_test"] == {
        "seed": 10,
        "genes": ["NO", "1e5", "007"],
        "patient": {"age": 45, "er": "no"},
    }


def test_single_pages_can_be_named_as_a_shell_completes_them():
    request = make_request(["notebooks/gene_test/selection.py", "primers/"])
    assert request.command(request.runs[0]) == "bclit build primers gene_test/selection"


def test_a_cohorts_path_is_kept_relative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert changed(cohort=str(tmp_path / "nki")) == {"cohort": "./nki"}


def test_the_printed_command_repeats_the_run():
    request = make_request(
        ["gene_test"], {"genes": ["A B", "$(x)"], "patient": {"age": 4}, "standardise": False}
    )
    words = shlex.split(request.command(request.runs[0]))
    assert words[:3] == ["bclit", "build", "gene_test"]
    assert (
        changed(**dict(zip(words[4::3], words[5::3], strict=True)))
        == request.runs[0].changed["gene_test"]
    )


def test_the_package_lists_its_modules_without_loading_them():
    script = "import sys, bclit; print(*dir(bclit), 'numpy' in sys.modules, bclit.load_model)"
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert {"forests", "study", "load_model", "False", "<function"} <= set(listed.split())


def test_params_lists_types_and_ranges_without_loading_numpy():
    script = "import sys, bclit.cli; bclit.cli.main(['params', 'gene_test'])\n"
    script += "assert 'numpy' not in sys.modules"
    listed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "repeats: int = 20" in listed.stdout and "2 to 1000" in listed.stdout
