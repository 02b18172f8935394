"""Presidio, kept in an environment of its own: run this file with that environment's Python."""

import json
import subprocess
import sys
import time
from typing import Any


class Presidio:
    """Sends notes to this file in another process. Its times leave out start-up and the pipe."""

    def __init__(self, python: str) -> None:
        self.process = subprocess.Popen(
            [python, "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def run(self, texts: list[str], *, batched: bool = True) -> dict[str, Any]:
        print(json.dumps({"texts": texts, "batched": batched}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __enter__(self) -> "Presidio":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


def serve() -> None:
    import tldextract
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # or it downloads a list
    engine = AnalyzerEngine()
    engine.analyze("Load the recognizers, ann@example.org.", "en")
    for request in map(json.loads, sys.stdin):
        wall, cpu = time.perf_counter(), time.process_time()
        if request["batched"]:
            results = BatchAnalyzerEngine(engine).analyze_iterator(request["texts"], "en", batch_size=64)
        else:
            results = [engine.analyze(text, "en") for text in request["texts"]]
        times = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        spans = [[{"start": r.start, "end": r.end, "type": r.entity_type} for r in found] for found in results]
        print(json.dumps({"spans": spans, **times}), flush=True)


if __name__ == "__main__":
    serve()
