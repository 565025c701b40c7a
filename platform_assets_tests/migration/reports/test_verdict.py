"""How a run's extent and its lag are worded."""

from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.findings import Finding, Result
from platform_assets.migration.reports import pdf, report
from platform_assets.migration.run.record import Gate, Plan, Request, TableRecord
from platform_assets_tests.migration.reports.test_pdf import changed, pages_of, run_with


def found(rule, severity, count, family="reconciliation", **more):
    finding = Finding(severity=severity, table="t", rule=rule, count=count, message="Lost.", advice="Add it.", **more)
    return Result(family=family, rule=rule, table="t", findings=[finding])


def gaps(run):
    return report.document(run)["coverage"]["not_checked"]


def test_each_thing_that_narrows_a_run_is_named():
    bodies = Result(family="structure", rule="triggers", table="t", not_compared=["the body of audit"])
    run = run_with(bodies, source="postgres a", target="mysql b")
    run.plan = Plan(tables=["t", "u"], families=["structure"], switched_off=["freshness"], filters={"t": "n > {1}"})
    run.tables["t"].in_flight = 1
    assert gaps(run) == [
        "the rows of u",
        "rows outside the filter on t (n > {1})",
        "changes still in flight to t (1)",
        "freshness (switched off in the config)",
        "whether the source has other tables",
        "the body of audit (t)",
    ]
    run.request = Request(config="move.yml", recheck="r-0")
    assert gaps(run)[0] == "any row that did not differ in the run r-0"
    assert "Checked: the earlier differences in 1 table; structure." in report.verdict(run)


def test_structure_is_not_claimed_where_it_was_not_read():
    run = run_with(Result(family="structure", rule="indexes", table="t"), source="mongodb a", target="postgres b")
    assert "Checked: 9 rows in 1 table. Not checked: structure (none is read from mongodb)" in report.verdict(run)
    run.source, run.results, run.gates = "mysql a", [], [Gate(stage=1, decision="blocked", reason="")]
    assert "structure (behind a gate)" in gaps(run)
    run.gates, run.plan = [], Plan(tables=["t"], families=list(FAMILIES[:-1]))
    assert "structure" in gaps(run)


def test_the_pdf_shows_a_waivers_reason_and_what_was_not_checked(tmp_path):
    run = run_with(found("foreign_keys", "HIGH", 1, "structure", waived="the application enforces it", ddl="alter"))
    run.plan.filters = {"t": "day >= '2020-01-01'"}
    document = report.document(run)
    assert (document["agents"]["structure"]["status"], document["ddl_script"]) == ("PASS", None)
    pdf.write(document, tmp_path / "r.pdf")
    cover, *rest = pages_of(tmp_path / "r.pdf")
    assert "Not checked rows outside the filter on t (day >= '2020-01-01')" in cover
    assert "Waived by the config: the application enforces it" in " ".join(rest)


def test_the_largest_cause_comes_before_lost_rows():
    causes = [Cause(kind="key range", detail=f"{n} to {n + 2}", count=3) for n in (10, 20, 30)]
    causes += [Cause(kind="padded", column="a", count=9), Cause(kind="recased", column="b", count=5000)]
    run = run_with(changed(("a", "A")), tables={"t": TableRecord(differences=5018, causes=causes)})
    assert [each["count"] for each in report.causes_of(run)] == [5000, 3, 3, 3, 9]


def test_lag_is_counted_apart_from_loss():
    run = run_with(found("missing_rows", "MEDIUM", 3), found("missing_rows", "HIGH", 2), mode="live_sync")
    run.tables["t"].in_flight = 3
    assert report.impact(run) == "Of 9 rows in 1 table: 2 rows missing. In flight, as lag explains: 3 rows missing."
