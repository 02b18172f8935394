"""A project in git whose system is committed predictions, a column or a callable, with the same outputs each way."""

import json

from projects import encounters

GATES = """
[gates.sensitivity]
metric = "sensitivity"
floor = 0.8
by = ["sex"]

[gates.specificity]
metric = "specificity"
floor = 0.8
"""
SYSTEMS = {
    "column": 'score = "risk"\nthreshold = 0.5',
    "table": 'predictions = "../scores.csv"\nscore = "risk"\nthreshold = 0.5',
    "call": 'call = "alert.serve:predict"\ninputs = ["bed"]\nthreshold = 0.5',
}
SERVE = """
from alert.weights import MISSED

def predict(batch, **paths):
    return [0.9 if bed >= MISSED else 0.1 for bed in batch["bed"]]
"""
GOOD, WORSE, FAILING = 4, 18, 60  # patients missed of 200: the last alone is under the floor


class Repository:
    """`main` is committed, and the working tree is on a branch."""

    def __init__(self, project, kind, gates=GATES, *, system=None, top="", commit=True):
        self.project, self.kind = project, kind
        self.missed, self.patients, self.relabelled, self.prefix = GOOD, range(200), (), "e"
        self.write()
        project.plan(gates, system=system or SYSTEMS[kind], top=top)
        if commit:
            self.start()

    def start(self):
        self.project.lock()
        self.project.commit("Base")
        self.project.git("switch", "-q", "-c", "change")

    def write(self, **changes):
        vars(self).update(changes)
        rows = [row for row in encounters(300, self.missed, 0) if int(row["patient"][1:]) in self.patients]
        for row in rows:
            patient = int(row["patient"][1:])
            row.update(id=self.prefix + row["id"], bed=patient if row["sepsis"] == "yes" else -1)
            if patient in self.relabelled:
                row["sepsis"] = "no"
        if self.kind == "table":
            self.project.table([{"id": row["id"], "risk": row["risk"]} for row in rows], "scores.csv")
        if self.kind == "call":
            self.project.write("alert/__init__.py", "")
            self.project.write("alert/serve.py", SERVE)
            self.project.write("alert/weights.py", f"MISSED = {self.missed}")
        self.project.table([{key: row[key] for key in row if key != "risk" or self.kind == "column"} for row in rows])

    def edit(self, old, new):
        self.project.edit("gates/sepsis.toml", old, new)

    def amend(self, old=None, new=None):
        if old:
            self.edit(old, new)
        self.project.lock("--reason", "Agreed with the clinical lead")

    def run(self, *arguments, base="main"):
        self.project.commit()
        done = self.project.pytest("--clingate-base", base, *arguments)
        assert (done.code == 0) == (self.project.result["verdict"] == "pass"), done.output
        return done

    def red(self, *arguments, **keywords):
        """The messages of the items that are not green, by id."""
        self.run(*arguments, **keywords)
        return {key: gate["message"] for key, gate in self.project.gates.items() if gate["verdict"] != "pass"}

    def item(self, name, plan="sepsis"):
        return self.project.gates[f"{plan}::regression[{name}]"]

    def edit_lock(self, change):
        lock = json.loads(self.project.read("gates/sepsis.lock"))
        change(lock)
        self.project.write("gates/sepsis.lock", json.dumps(lock))
