"""The composite action's own steps, run as a runner runs them, with a loopback stand-in for GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from base_projects import GOOD, WORSE, Repository

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "ana", "type": "User"}

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs a POSIX bash")


class Comments(BaseHTTPRequestHandler):
    def reply(self, status, body=None):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/repos/ward/alert/issues/7/comments":
            self.reply(403)
            return
        page = int(parse_qs(url.query)["page"][0])
        self.reply(200, self.server.comments[100 * (page - 1) : 100 * page])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer may-write":
            self.reply(403)
            return
        if self.command == "PATCH":
            self.server.comments[int(self.path.removeprefix("/repos/ward/alert/issues/comments/")) - 1].update(body)
        else:
            self.server.comments.append(body | {"id": len(self.server.comments) + 1, "user": BOT})
        self.reply(200)

    do_PATCH = do_POST

    def log_message(self, *_):
        pass


class Runner:
    """Knows as much of the workflow language as the action uses."""

    def __init__(self, project, temp, server):
        self.project, self.temp, self.server = project, temp, server

    def value(self, expression):
        code = expression.replace("&&", "and").replace("||", "or").replace("!cancelled()", "True")
        code = re.sub(r"(?:github|inputs|steps)\.[\w.-]+", lambda name: repr(self.context.get(name[0], "")), code)
        return eval(code)

    def expand(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(self.value(found[1].strip())), text)

    def run(self, *, token="may-write", event="pull_request", **inputs):
        self.context = {"github.token": token}
        if event == "pull_request":
            base = self.project.git("rev-parse", "main")
            self.context |= {"github.event.pull_request.number": 7, "github.event.pull_request.base.sha": base}
        inputs = {"python": sys.executable, "install": "false"} | inputs
        for name, described in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = inputs.get(name, self.expand(described.get("default", "")))
        outputs, summary = self.temp / "outputs", self.temp / "summary"
        summary.write_text("")
        environment = {
            "PATH": os.environ["PATH"],
            "CI": "true",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server.server_port}",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": "ward/alert",
            "GITHUB_SHA": self.project.git("rev-parse", "HEAD"),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_WORKSPACE": str(self.project.path),
            "no_proxy": "*",
        }
        self.log, green = "", True
        for step in ACTION["runs"]["steps"]:
            if not (self.value(step["if"][3:-2].strip()) if "if" in step else green):
                continue
            outputs.write_text("")
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.project.path / self.expand(step.get("working-directory", ".")),
                env=environment | {name: self.expand(value) for name, value in step["env"].items()},
                capture_output=True,
                encoding="utf-8",
            )
            self.log += done.stdout + done.stderr
            green &= done.returncode == 0
            self.context[f"steps.{step['id']}.outcome"] = "failure" if done.returncode else "success"
            for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
                self.context[f"steps.{step['id']}.outputs.{name}"] = value
        self.summary = summary.read_text(encoding="utf-8")
        self.folder = Path(self.expand(ACTION["outputs"]["folder"]["value"]))
        return green


@pytest.fixture
def runner(project, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Runner(project, tmp_path, server)
        server.shutdown()


def open_pull_request(repo, missed):
    """Leave the working tree at the merge commit that GitHub checks out."""
    project = repo.project
    project.git("switch", "-q", "change")
    repo.write(missed=missed)
    project.commit()
    project.git("switch", "-q", "--detach", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge", "change")


def test_a_regression_is_red_everywhere_and_the_one_comment_follows_the_fix(project, runner):
    repo, comments = Repository(project, "table"), runner.server.comments
    comments += [{"id": number, "user": PERSON, "body": "Looks good"} for number in range(1, 102)]
    open_pull_request(repo, WORSE)
    assert not runner.run()
    line = project.read("gates/sepsis.toml").splitlines().index("[gates.sensitivity]") + 1
    assert f"::error file=gates/sepsis.toml,line={line},title=sepsis%3A%3Aregression[sensitivity]::sens" in runner.log
    assert runner.summary.startswith("# clingate FAIL")
    assert comments[101]["body"].endswith(runner.summary)
    assert "0 rows fixed, 14 broken" in (runner.folder / "junit.xml").read_text(encoding="utf-8")

    comments[0]["body"] = quoted = comments[101]["body"]
    open_pull_request(repo, GOOD)
    assert runner.run(), runner.log
    assert "VERIFIED" in runner.log
    assert (len(comments), comments[0]["body"]) == (102, quoted)
    assert "# clingate PASS" in comments[101]["body"]


def test_a_forks_read_only_token_costs_only_the_comment(project, runner):
    open_pull_request(Repository(project, "table"), GOOD)
    assert runner.run(token="read-only"), runner.log
    assert "::notice title=clingate::The comment was not updated" in runner.log
    assert runner.summary.startswith("# clingate PASS")
    assert not runner.server.comments


def test_a_run_that_exits_early_with_0_is_red(project, runner):
    open_pull_request(Repository(project, "table"), GOOD)
    project.write("conftest.py", "import os\nos._exit(0)")
    assert not runner.run(event="push")
    assert runner.summary.startswith("# clingate FAIL: no result")
    assert not runner.server.comments


def test_the_action_installs_its_own_checkout_and_inputs_stay_text(project, runner, tmp_path):
    Repository(project, "table")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> "{tmp_path}/calls"\n')
    python.chmod(0o755)
    given = {"extras": "tiers,sas", "pinned-base": "v1; touch ran", "base-predictions": "a=x y.csv\nb=z.csv\n"}
    assert runner.run(python=str(python), install="true", base="$(touch ran)", args="-n 2", **given)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[:5] == ["-m", "pip", "install", "--quiet", f"{ROOT}[tiers,sas]"]
    assert {"--clingate-base=$(touch ran)", "--clingate-base=v1; touch ran", "-n"} <= set(calls)
    assert {"--clingate-base-predictions=a=x y.csv", "--clingate-base-predictions=b=z.csv"} <= set(calls)
    assert not (project.path / "ran").exists()
