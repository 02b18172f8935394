"""Keeps one comment on a pull request up to date: `comment.py FILE NUMBER KEY`.

It holds the token, so it imports the standard library alone. The gates decide the job: not being able to comment, as
on a fork, is a notice.
"""

import hashlib
import itertools
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

PAGE = 100


def call(method: str, path: str, body: str | None = None) -> Any:
    data = None if body is None else json.dumps({"body": body}).encode()
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    request = Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def own_login() -> str | None:
    """The owner of a person's token. That of a workflow or an app has none, and comments as a bot."""
    try:
        return call("GET", "/user")["login"]
    except HTTPError:
        return None


def earlier_comment(comments: str, mark: str) -> int | None:
    """Anyone can type the mark, so the author counts too."""
    login = own_login()
    for page in itertools.count(1):
        found = call("GET", f"{comments}?per_page={PAGE}&page={page}")
        for comment in found:
            author = comment["user"] or {}
            is_ours = author.get("login") == login if login else author.get("type") == "Bot"
            if is_ours and comment["body"].startswith(mark):
                return comment["id"]
        if len(found) < PAGE:
            break
    return None


def main(file: str, number: str, key: str) -> None:
    mark = f"<!-- pytest-clingate {hashlib.sha256(key.encode()).hexdigest()[:12]} -->"
    body = f"{mark}\n{Path(file).read_text(encoding='utf-8')}"
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    comments = f"{issues}/{int(number)}/comments"
    try:
        if earlier := earlier_comment(comments, mark):
            call("PATCH", f"{issues}/comments/{earlier}", body)
        else:
            call("POST", comments, body)
    except (OSError, ValueError) as error:
        refused = isinstance(error, HTTPError) and error.code in (401, 403, 404)
        why = "this token may not write, as on a fork" if refused else "GitHub could not be reached"
        print(f"::notice title=clingate::The comment was not updated: {why}. The job summary has the result.")


if __name__ == "__main__":
    main(*sys.argv[1:])
