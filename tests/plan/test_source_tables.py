"""Folders and pages under `[sources]`, beside the same under `signal_priors`."""

import shutil

import pytest

from pulse_actors import ConfigError, plan
from tests.support import module

SCANS = 'sources.scans = { type = "filesystem", paths = "inbox", relevant_extensions = ".pdf" }\n'
MODULE = '[[modules]]\nmodule_id = "m"\nquestion_template = "m: {location}"\nsources = "scans"\n'
AS_A_PRIOR = module("m", files='relevant_extensions = ".pdf"')


@pytest.mark.parametrize("forms", [(AS_A_PRIOR, SCANS + MODULE), (SCANS + MODULE, AS_A_PRIOR)])
def test_a_folder_that_moves_to_the_other_form_loses_no_change_and_no_learning(home, bench, forms):
    def score(name):
        return started.registry.why(home.inbox / name)["forecast"][0]["score"]

    home.drop("old.pdf")
    home.configure(forms[0])
    started = bench()
    untaught = score("invoice 9.pdf")
    home.drop("invoice 1.pdf")
    (wake,) = started.settle()
    started.registry.record_feedback(wake.id, useful=False)
    started.settle()
    taught = score("invoice 9.pdf")
    started.registry.close()
    home.drop("meanwhile.pdf")
    home.configure(forms[1])
    started = bench(clock=started.clock, start=False)
    assert score("invoice 9.pdf") == pytest.approx(taught)
    assert taught < untaught
    started.registry.start()
    assert started.woken("5h") == ["meanwhile.pdf"]


def test_rules_templates_and_status_know_a_folder_by_its_tables_name(home, bench):
    (home.path / "other").mkdir()
    home.configure(
        SCANS + 'sources.other = { type = "filesystem", paths = "other" }\n'
        '[[modules]]\nmodule_id = "m"\nsources = ["scans", "other"]\nquestion_templates.scans = "A scan!"\n'
        'rules = [{ then = "ignore", source = "other" }]\n'
    )
    started = bench()
    home.drop("../other/b.pdf")
    assert started.settle() == []
    items = {source["name"]: source["last_item"] for source in started.registry.status()["sources"]}
    assert {name for name, at in items.items() if at} == {"other", str(home.path / "other")}
    home.drop("a.pdf")
    assert [wake.question for wake in started.settle()] == ["A scan!"]


def test_a_page_is_declared_like_any_source(home, bench, server):
    def page(html):
        return lambda handler: handler.answer(html, headers={"Content-Type": "text/html"})

    server.routes["/"] = page("<p>It costs 320.</p><b>1</b>")
    home.configure(
        f'sources.shop = {{ type = "network", url = "{server.url()}", select = "p", interval = "5m" }}\n'
        '[[modules]]\nmodule_id = "m"\nsources = "shop"\n'
        'rules = [{ then = "urgent", source = "shop", below = { value = 300 } }]\n'
    )
    started = bench()
    assert started.settle() == []
    server.routes["/"] = page("<p>It costs 249.</p><b>2</b>")
    (wake,) = started.after("6m")
    assert wake.changes[0].features["value"] == 249
    assert started.registry.why(server.url())["verdicts"][0]["reason"].startswith("rule 1 of m says urgent")


def test_a_host_adds_a_folder_like_any_source(home, bench):
    home.configure(MODULE)
    started = bench()
    started.registry.add_source("scans", "filesystem", paths=[home.inbox])
    home.drop("a.pdf")
    assert started.woken() == ["a.pdf"]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('type = "filesystem"', r"sources\.x\.paths: is required"),
        ('type = "filesystem", path = "inbox"', "unknown key; did you mean 'paths'"),
        ('type = "network", url = "example.org"', r"sources\.x\.url: should start with http"),
        ('type = "memory"', r"under a module's signal_priors\.memory"),
    ],
)
def test_a_faulty_table_is_named(home, table, problem):
    home.configure(f"sources.x = {{ {table} }}\n{MODULE}")
    with pytest.raises(ConfigError, match=problem):
        plan.verify(home.config)


def test_a_table_that_no_module_lists_is_pointed_out(home):
    home.configure(SCANS + MODULE.replace("scans", "scan"))
    warnings = home.run("check").stderr
    assert "sources.scans: no module lists it under sources" in warnings
    assert "no table declares the source 'scan'; did you mean 'scans'?" in warnings


def test_a_folder_that_stays_missing_is_an_outage(home, bench):
    home.configure('retina.tick = "1d"\n' + SCANS + MODULE)
    started = bench()
    shutil.rmtree(home.inbox)
    assert started.after("50m") == []
    (wake,) = started.after("3h")
    assert f"the folder {home.inbox} has been failing" in wake.question


def test_of_the_modules_that_list_a_file_under_always_the_best_one_is_woken(home, bench):
    always = 'cluster = "c"\nalways = "*.txt"'
    home.configure(module("outer", top=always) + module("inner", "inbox/deep", top=always))
    started = bench()
    home.drop("deep/a.txt")
    assert [wake.question.partition(":")[0] for wake in started.settle()] == ["inner"]
