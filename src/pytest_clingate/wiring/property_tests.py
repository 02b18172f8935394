"""The Hypothesis properties. The worker runs this file in the child, where the examples depend on the seed alone."""

import json
from collections.abc import Callable
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, given
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky, Unsatisfiable

from pytest_clingate.errors import ClingateError
from pytest_clingate.systems.worker import plain
from pytest_clingate.wiring import invented
from pytest_clingate.wiring.comparing import Form, covered, same

Row = dict[str, Any]
Outcome = dict[str, Any]  # `examples` that held, and the `fault` if one did not


class CounterexampleError(Exception):
    def __init__(self, fault: str, *rows: Row) -> None:
        super().__init__(f"{fault} Invented input: {json.dumps(rows)[:600]}")


class Subject:
    """The system, and the means to invent rows for it."""

    def __init__(self, system: Any, keywords: Row, form: Form, inputs: list[str], table: Row) -> None:
        self.system, self.keywords, self.form, self.table = system, keywords, form, table
        self.terms = table.get("terms", invented.TERMS)
        cells = {name: invented.cell(table["inputs"][name], self.terms) for name in inputs}
        self.row = st.fixed_dictionaries(cells)
        self.rows = st.lists(self.row, min_size=2, max_size=4)
        self.others = st.fixed_dictionaries({name: each for name, each in cells.items() if name != form.text})

    def outputs(self, *rows: Row) -> list[Any]:
        batch = self.form.batch(list(rows))
        try:
            made = plain(self.system.predict({name: list(cells) for name, cells in batch.items()}, self.keywords))
        except BaseException as error:  # also SystemExit, and pytest's skip
            raise CounterexampleError(f"The system {self.system.describe(error)}", *rows) from error
        try:
            return self.form.checked(batch, made)
        except ClingateError as error:
            raise CounterexampleError(str(error), *rows) from None

    def with_text(self, data: st.DataObject, *texts: str) -> list[Row]:
        others = data.draw(self.others)
        return [others | {self.form.text: text} for text in texts]


def _valid(subject: Subject, data: st.DataObject) -> None:
    subject.outputs(*data.draw(st.lists(subject.row, min_size=1, max_size=8)))


def _alone_or_batched(subject: Subject, data: st.DataObject) -> None:
    rows = data.draw(subject.rows)
    if not same(subject.outputs(*rows), [subject.outputs(row)[0] for row in rows], subject.form.tolerance):
        raise CounterexampleError("A row's output differs between a batch and a call of its own.", *rows)


def _any_order(subject: Subject, data: st.DataObject) -> None:
    rows = data.draw(subject.rows)
    order = data.draw(st.permutations(range(len(rows))))[::-1]  # so that the simplest example is a reversal
    first, second = subject.outputs(*rows), subject.outputs(*(rows[index] for index in order))
    if not same([first[index] for index in order], second, subject.form.tolerance):
        raise CounterexampleError("A row's output changes with the order of the batch.", *rows)


def _case_and_spacing(subject: Subject, data: st.DataObject) -> None:
    words = data.draw(st.sampled_from(["{}", "mild {}", "{} since morning"])).format(
        data.draw(st.sampled_from(subject.terms))
    )
    rows = subject.with_text(data, words, data.draw(invented.retyped(words)))
    if not same(subject.outputs(rows[0]), subject.outputs(rows[1]), subject.form.tolerance):
        raise CounterexampleError("Letter case or spacing changes the output.", *rows)


def _negation(subject: Subject, data: st.DataObject) -> None:
    wording = data.draw(st.sampled_from(subject.table.get("negations", invented.NEGATIONS)))
    words = wording.replace("{}", data.draw(st.sampled_from(subject.terms)))
    [row] = subject.with_text(data, data.draw(invented.retyped(words)))
    if subject.outputs(row)[0]["status"] == "auto":
        raise CounterexampleError("A negated term was auto-coded.", row)


def _planted_identifier(subject: Subject, data: st.DataObject) -> None:
    note, start, end = data.draw(invented.planted(subject.table.get("identifiers", list(invented.IDENTIFIERS))))
    [row] = subject.with_text(data, note)
    if not all(covered(subject.outputs(row)[0], note, start, end)):
        raise CounterexampleError(f"The identifier at {start} to {end} was not wholly covered.", row)


_TESTS: dict[str, Callable[[Subject, st.DataObject], None]] = {
    "in-range": _valid,
    "valid-offsets": _valid,
    "alone-or-batched": _alone_or_batched,
    "any-order": _any_order,
    "case-and-spacing": _case_and_spacing,
    "negation": _negation,
    "planted-identifier": _planted_identifier,
}


def prepare(system: Any, examples: int, home: str) -> None:
    """Settings that a user's property inherits too. Hypothesis keeps no files in the project."""
    set_hypothesis_home_dir(home)
    hypothesis.settings.register_profile(
        "clingate",
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    hypothesis.settings.load_profile("clingate")


def built_in(system: Any, name: str, seed: int, keywords: Row, form: Row, inputs: list[str], table: Row) -> Outcome:
    subject, held = Subject(system, keywords, Form(**form), inputs, table), 0

    @hypothesis.seed(seed)
    @given(st.data())
    def test(data: st.DataObject) -> None:
        nonlocal held
        _TESTS[name](subject, data)
        held += 1

    try:
        test()
    except CounterexampleError as error:
        return {"examples": held, "fault": str(error)}
    except Flaky:
        return {"examples": held, "fault": "An example failed once and then held: the system is not deterministic."}
    return {"examples": held}


def custom(system: Any, call: str, seed: int, keywords: Row) -> Outcome:
    """An example counts only if it called the system and ran to its end."""
    test, calls, held = system.find(call)[1], 0, 0
    if not hypothesis.is_hypothesis_test(test):
        return {"examples": 0, "fault": f"{call} is not a Hypothesis test. Decorate it with @given."}
    inner = test.hypothesis.inner_test

    def predict(batch: dict[str, list[Any]]) -> Any:
        nonlocal calls
        calls += 1
        return plain(system.predict(batch, keywords))

    def counted(*arguments: Any, **drawn: Any) -> None:
        nonlocal held
        before = calls
        inner(*arguments, **drawn)
        held += calls > before

    test.hypothesis.inner_test = counted
    try:
        hypothesis.seed(seed)(test)(predict)
    except Unsatisfiable:
        return {"examples": 0}
    return {"examples": held}
