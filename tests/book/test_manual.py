import re

from bclit.chapters import ROOT


def test_the_example_of_the_package_runs_and_its_names_exist(capsys):
    import bclit

    text = (ROOT / "book/manual/api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], {})
    assert "clinical model" in capsys.readouterr().out
    modules, table = [], re.search(r"^\| Module \|.*?\n\n", text, re.M | re.S)[0]
    for first, names in re.findall(r"^\|([^|]*)\|([^|]*)\|", table, re.M):
        modules = [getattr(bclit, name) for name in re.findall(r"`(\w+)`", first)] or modules
        for name in re.findall(r"`(\w+)`", names):
            assert any(hasattr(module, name) for module in modules), name
