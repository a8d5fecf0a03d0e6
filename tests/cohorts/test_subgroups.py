import pickle
from dataclasses import replace

import numpy as np
import pytest

from bclit.cohorts import fingerprint, load
from bclit.errors import BclitError

YOUNG = {"cohort": "rotterdam", "endpoint": "relapse", "where": {"age": "< 50", "er": 1}}


@pytest.fixture(scope="module")
def whole():
    return load("rotterdam")


def test_a_file_a_mapping_and_text_keep_the_same_patients(whole, tmp_path):
    text = "{cohort: rotterdam, endpoint: relapse, where: {age: '< 50', er: 1}}"
    (tmp_path / "young.yml").write_text(text)
    wanted = whole.endpoints["relapse"][(whole.standard.age < 50) & (whole.standard.er == 1)]
    for given in (YOUNG, text, tmp_path / "young.yml"):
        cohort = load(given)
        assert cohort.outcomes.values.tolist() == wanted.values.tolist()
        assert cohort.excluded["not age < 50"] == (whole.standard.age >= 50).sum()
        assert len(cohort) + sum(cohort.excluded.values()) == len(whole)
        assert cohort.title.endswith("those with age < 50 and er = 1, followed to relapse")
        assert (cohort.public, cohort.source) == (True, "rotterdam")
        assert cohort.checksums == fingerprint(given) != fingerprint("rotterdam")
    assert fingerprint(YOUNG) != fingerprint(YOUNG | {"endpoint": "death"})


def test_only_the_unaltered_cohort_is_whole(whole, study):
    assert whole.is_whole("rotterdam")
    assert pickle.loads(pickle.dumps(whole)).is_whole("rotterdam")
    assert load({"cohort": "rotterdam", "endpoint": "death"}).is_whole("rotterdam")
    altered = [whole.take(range(100)), whole.with_endpoint("relapse"), replace(whole, blocks={})]
    altered += [load(YOUNG | {"name": "rotterdam"}), study.load(name="rotterdam"), load("gbsg2")]
    assert not any(cohort.is_whole("rotterdam") for cohort in altered)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"age": [">= 40", "< 50"]}, "40 <= age < 50"),
        ({"Age": "≥40, <50"}, "40 <= age < 50"),
        ({"nodes": [0, 2]}, "nodes in [0, 2]"),
        ({"nodes": "!= 0", "chemotherapy": "yes"}, "nodes > 0 and chemotherapy == 1"),
    ],
)
def test_conditions(whole, where, query):
    cohort = load({"cohort": "rotterdam", "where": where})
    assert cohort.clinical.index.equals(whole.clinical.query(query).index)
    assert (cohort.clinical.nunique() > 1).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("where: {time: '> 5'}", "only after follow-up"),
        ("where: {relapse: 0}", "only after follow-up"),
        ("where: {aeg: 5}", "Did you mean 'age'"),
        ("where: {age: '< len([1])'}", "holds numbers"),
        ("where: {age: '> 500'}", "Too few"),
        ("where: {er: != 1}", "YAML|quote"),
        ("where: {er: }", "no value"),
        ("endpoint: relaps", "Did you mean 'relapse'"),
        ("time: age", "not time"),
    ],
)
def test_what_cannot_select(settings, message):
    with pytest.raises(BclitError, match=message):
        load(f"{{cohort: rotterdam, {settings}}}")


def test_own_files_chain_and_select_before_anyone_is_excluded(study):
    relapse = np.arange(40) % 3 == 0
    table = study.first("follow_up", None).assign(
        rfs_months=np.arange(40.0, 80), rfs=relapse * 1, centre=["A", "B"] * 20
    )
    endpoints = {"relapse": {"time": "rfs_months", "event": "rfs"}}
    assert list(study.load(table, endpoints=endpoints, endpoint="relapse").y["event"]) == [*relapse]
    study.write(table, endpoints=endpoints, endpoint="death", where={"centre": "a"})
    part = study.folder / "more" / "part.yml"
    part.parent.mkdir()
    part.write_text("cohort: ../study.yml\nendpoint: relapse\nwhere: {age: '> 0'}")
    cohort = load(part)
    assert list(cohort.y["event"]) == list(relapse[::2])
    assert (cohort.name, cohort.public, list(cohort.endpoints)) == ("part", False, ["death"])


def test_own_subgroups_cannot_follow_the_outcome(study):
    with pytest.raises(BclitError, match="tells the outcome"):
        study.load(study.changed(group=study.patients["status"]), where={"group": 1})


def test_a_cycle_is_refused(tmp_path):
    (tmp_path / "a.yml").write_text("cohort: b.yml")
    (tmp_path / "b.yml").write_text("cohort: a.yml")
    with pytest.raises(BclitError, match=r"a\.yml -> b\.yml -> a\.yml"):
        load(tmp_path / "a.yml")


def test_kept_columns_are_no_predictors(study):
    path = study.write(study.changed(risk=np.linspace(0, 1, 40), site="north"))
    cohort = load({"cohort": str(path), "keep": ["Risk", "site", "absent"]})
    study.check(cohort)
    assert list(cohort.annotations) == ["risk", "site"] and cohort.annotations["risk"].max() == 1
