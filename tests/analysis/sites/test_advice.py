import pytest

from memgrowth.analysis.findings import Finding, Scope
from memgrowth.analysis.sites.advice import advised
from memgrowth.analysis.sites.suspects import Suspect
from memgrowth.analysis.sites.windows import Window
from memgrowth.analysis.verdicts import Verdict


def suspect(pid, line):
    return Suspect({"file": "job.py", "line": line}, Window("host", pid, 0, 9, (), ()), 1000)


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        (Scope(), "job.py:10"),
        (Scope("process", host="host", pid=2), "job.py:20"),
        (Scope("process", host="host", pid=3), "as it was"),
        (Scope("tmpfs"), "as it was"),
    ],
)
def test_a_leak_is_given_a_line_of_its_own_process_only(scope, words):
    leak = Finding(Verdict.LEAK, "It grows.", "as it was", scope)
    assert words in advised(leak, [suspect(pid=1, line=10), suspect(pid=2, line=20)]).action
