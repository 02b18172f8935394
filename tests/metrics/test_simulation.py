"""A quick, seeded slice of the simulation in eval/simulate."""

import importlib

import pytest


@pytest.fixture
def simulate(monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)
    trials = importlib.import_module("eval.simulate.trials")

    def run(case, design):
        case = next(each for each in trials.CASES if each.name == case)
        design = next(each for each in case.designs if each.name == design)
        rates = trials.simulate(case, design, trials=200, most_trials=200, population=5000)
        return trials.worst(rates), rates

    return run


@pytest.mark.parametrize(
    ("case", "design"),
    [
        ("accuracy", "whole failures"),
        ("auroc", "ties"),
        ("log-loss", "whole failures"),
        ("calibration-slope", "whole failures"),
        ("top-1", "very unequal"),
        ("recall", "few"),
        ("top-1, Holm over four capabilities", "equal"),
    ],
)
def test_the_default_keeps_its_promise_where_a_point_estimate_does_not(simulate, case, design):
    worst, rates = simulate(case, design)
    assert worst <= 0.05 + 2 * (0.05 * 0.95 / 200) ** 0.5
    assert rates["point"] > 0.35


def test_the_simulation_can_see_a_rule_that_breaks_the_promise(simulate):
    assert simulate("accuracy", "whole failures")[1]["rows"] > 2 * 0.05
    assert simulate("accuracy, largest clusters fail", "largest fail")[0] > 0.15


def test_the_default_has_power(simulate):
    assert simulate("accuracy", "many")[1]["power"] > 0.95
