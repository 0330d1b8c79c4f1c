"""TREC files that are not quite as the standard has them. Ranks are by hand."""

import pytest

from firststrike import Refusal, analyze
from tests.support.logs import said, values_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def study_of(folder, run, qrels):
    (folder / "run").write_text(run)
    (folder / "qrels").write_text(qrels)
    return analyze([folder / "run", folder / "qrels"])


def test_our_export_of_two_conditions_comes_back_with_its_figures(study, tmp_path):
    study.post([said(condition=name, candidates=["x"], oracle=["x"]) for name in "ab"])
    again = study_of(tmp_path, study.get("run.trec").text, study.get("qrels.trec").text)
    assert values_in(again.report())["mrr"] == 1


def test_a_topic_that_one_of_two_runs_lacks_is_still_its_miss(tmp_path):
    run = "1 Q0 x 1 1 a\n1 Q0 x 1 1 b\n2 Q0 x 1 1 a\n"
    assert values_in(study_of(tmp_path, run, "1 0 x 1\n2 0 x 1\n").report())["mrr"] == 0.75


@pytest.mark.parametrize("line", ["1 Q1 x 1 0.5 a", "1 Q0 x 1 0.5 a passage 7"])
def test_another_iteration_or_further_fields_are_read(tmp_path, line):
    assert values_in(study_of(tmp_path, line, "1 Q1 x 1").report())["mrr"] == 1


def test_files_with_no_topic_in_common_are_refused(tmp_path):
    with pytest.raises(Refusal, match="no topic in common: the run has '1', and the judgments have 'q1'"):
        study_of(tmp_path, "1 Q0 x 1 1 a", "q1 0 x 1")


def test_a_topic_with_nothing_relevant_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="1 of the topics have no relevant document"):
        study_of(tmp_path, "1 Q0 x 1 1 a", "1 0 x 0")
