"""What a rebuild keeps of the user's, and what it forgets of her patients."""

import pytest

from bclit.chapters import ROOT
from bclit.errors import BclitError
from bclit.publishing import output
from bclit.publishing.workspace import workspace


def write(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(file)


def publish(root, *files):
    write(root / "stage", "html/index.html", "results/claims.csv", *files)
    (root / "out/.bclit").mkdir(parents=True, exist_ok=True)
    output.publish(root / "stage", root / "out", root / "out/.bclit")
    return root / "out"


def test_a_rebuild_keeps_empty_folders_links_and_permissions(tmp_path):
    out = publish(tmp_path, "results/runs/old/claims.csv", "html/book/a.html")
    write(out, "html/.git/objects/pack", "html/book/mine.txt")
    (out / "html/.git/refs/tags").mkdir(parents=True)
    (out / "html/link").symlink_to("book")
    modes = {"results": 0o700, "results/claims.csv": 0o600, "html/.git/objects": 0o500}
    for name, mode in modes.items():
        (out / name).chmod(mode)
    publish(tmp_path)
    assert {name: (out / name).stat().st_mode & 0o777 for name in modes} == modes
    assert (out / "html/.git/refs/tags").is_dir() and (out / "html/link").is_symlink()
    assert output.files_in(out / "html") == {
        "index.html",
        "link",
        "book/mine.txt",
        ".git/objects/pack",
    }
    assert not (out / "results/runs").exists() and not any((out / ".bclit").iterdir())


@pytest.mark.parametrize(("mine", "ours"), [("a", "a"), ("a", "a/b"), ("a/b", "a")])
def test_a_file_that_we_did_not_write_is_never_replaced(tmp_path, mine, ours):
    write(tmp_path / "out/html", mine)
    with pytest.raises(BclitError, match="not written by bclit"):
        publish(tmp_path, f"html/{ours}")
    assert (tmp_path / "out/html" / mine).read_text() == mine


def test_a_half_done_exchange_is_undone(tmp_path):
    (tmp_path / "work/previous-html").mkdir(parents=True)
    (tmp_path / "work/previous-html/CNAME").write_text("mine")
    output.prepare(tmp_path, tmp_path / "work")
    assert (tmp_path / "html/CNAME").read_text() == "mine"


def test_work_on_a_replaced_cohort_is_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("BCLIT_CACHE", str(tmp_path / "cache"))
    with workspace(tmp_path / "out", fresh=False) as space:
        for folder in (space.notebooks, space.calls):
            write(folder, "public/a", "kept/b", "replaced/c", "of_an_older_release")
        write(space.calls / "passing", "patients")
        space.forget_all_but({"kept"})
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} - {"lock"} == {"a", "b"}


def test_a_cache_that_cannot_be_written_gives_way_to_a_temporary_folder(tmp_path, monkeypatch):
    write(tmp_path, "file")
    monkeypatch.setenv("BCLIT_CACHE", str(tmp_path / "file"))
    with workspace(tmp_path / "out", fresh=False) as space:
        write(space.calls / "passing", "patients")
    assert not space.calls.exists()


@pytest.mark.parametrize("folder", ["notebooks/gene_test", "book"])
def test_output_is_never_taken_for_a_source(folder):
    output.check_place(ROOT / folder / "_build")
    with pytest.raises(BclitError, match="inside the source folder"):
        output.check_place(ROOT / folder / "site")
