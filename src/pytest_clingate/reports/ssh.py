"""Detached signatures through OpenSSH's `ssh-keygen`, which works offline."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from pytest_clingate.errors import ClingateError

NAMESPACE = "clingate"  # a signature made for git or for a file cannot be passed off as a sign-off


def _keygen(*arguments: str | Path, content: bytes | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=content, capture_output=True, check=False)
    except FileNotFoundError:
        raise ClingateError("Signatures need ssh-keygen, which is not on PATH. Install OpenSSH 8.2 or later.") from None


def sign(content: bytes, key: Path) -> tuple[str, str]:
    """The signature and the key's fingerprint. Standard input stays free for a passphrase."""
    if not key.is_file():
        raise ClingateError(f"There is no key at {key}. Give your SSH key, or make one with `ssh-keygen -t ed25519`.")
    with tempfile.TemporaryDirectory() as folder:
        statement, signature = Path(folder, "statement"), Path(folder, "statement.sig")
        statement.write_bytes(content)
        done = _keygen("sign", "-q", "-n", NAMESPACE, "-f", key, statement)
        if done.returncode or not (found := fingerprint(content, signature)):
            reason = " ".join(done.stderr.decode(errors="replace").replace("@", "").split())
            raise ClingateError(f"ssh-keygen could not sign with {key.name}: {reason}")
        return signature.read_text(encoding="ascii"), found


def fingerprint(content: bytes, signature: Path) -> str | None:
    """The key that signed exactly this content, whoever holds it; None if the signature is not valid."""
    done = _keygen("check-novalidate", "-n", NAMESPACE, "-s", signature, content=content)
    found = re.search(r"SHA256:\S+", done.stdout.decode(errors="replace"))
    return found[0] if found and not done.returncode else None


def principals(content: bytes, signature: Path, allowed: str) -> list[str]:
    """Those in an allowed-signers list whose key, valid today, made the signature."""
    with tempfile.TemporaryDirectory() as folder:
        (listed := Path(folder, "signers")).write_bytes(allowed.encode())
        common = ("-f", listed, "-s", signature)
        names = _keygen("find-principals", *common, content=b"").stdout.splitlines()
        return [
            name.decode(errors="replace")
            for name in names
            if not _keygen("verify", "-n", NAMESPACE, "-I", os.fsdecode(name), *common, content=content).returncode
        ]
