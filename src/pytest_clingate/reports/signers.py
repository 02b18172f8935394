"""The list of people who must sign, in OpenSSH's allowed-signers format, and whether they have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_clingate.errors import ClingateError
from pytest_clingate.reports import ssh
from pytest_clingate.reports.signing import Signature, folded
from pytest_clingate.tables.decode import decode

_LINE = re.compile(
    r'(?:"(?P<quoted>[^"]+)"|(?P<bare>\S+))\s+(?:(?:\S+=|cert-authority).*\s)?(?:ssh|ecdsa|sk)-\S+\s+AAAA'
)

Person = frozenset[str]


@dataclass(frozen=True)
class Signers:
    """A person is the principals of one line, and of every line that shares one of them, as after a change of key."""

    text: str
    people: list[Person]

    @classmethod
    def read(cls, path: Path, folder: Path) -> "Signers":
        if any(place.is_relative_to(folder.resolve()) for place in (path.resolve(), path.parent.resolve())):
            raise ClingateError(
                "The signer list is inside the folder that it should vouch for, where whoever made the folder could "
                "add a key. Use a list from elsewhere."
            )
        if not path.is_file():
            raise ClingateError(f"There is no signer list at {path}.")
        try:
            lines = [line.strip() for line in decode(path.read_bytes()).splitlines()]
        except ClingateError as error:
            raise ClingateError(f"Cannot read {path.name}: {error}") from None
        people: list[Person] = []
        for number, line in enumerate(lines, 1):
            if not line or line.startswith("#"):
                continue
            if not (found := _LINE.match(line)):
                raise ClingateError(
                    f"{path.name}, line {number}, is not a name followed by a public key, such as "
                    '`ana@example.org ssh-ed25519 AAAA...`. Put a name with spaces in "double quotes".'
                )
            names = frozenset((found["quoted"] or found["bare"]).split(","))
            same = [person for person in people if set(map(folded, person)) & set(map(folded, names))]
            people = [person for person in people if person not in same] + [names.union(*same)]
        if not people:
            raise ClingateError(f"{path.name} lists nobody.")
        return cls("\n".join(lines) + "\n", people)

    def identify(self, signature: Signature) -> Person | None:
        """Whose key it is. A certificate names its own holder."""
        names = ssh.principals(signature.content, signature.detached, self.text)
        return next((person for person in self.people if person.intersection(names)), frozenset(names) or None)

    def faults(self, signed: list[tuple[Signature, Person | None]], at_least: int | None) -> Iterator[str]:
        """Everyone on the list must have approved, unless `at_least` says how many."""
        for signature, person in signed:
            named = [each for each in self.people if folded(signature.name) in map(folded, each)]
            if person is None:
                yield f"{signature.name} is an unknown signer: the list has no such key, or it is not valid today."
            elif named and person not in named:
                yield f"The signature in the name of {signature.name} was made with the key of {shown(person)}."
        approved = [person for signature, person in signed if person and signature.approves]
        for person in {person for person in approved if approved.count(person) > 1}:
            yield f"{shown(person)} signed more than once. Signers must be distinct people."
        named = [person for person in self.people if not all(re.search(r"[*?!]", name) for name in person)]
        if at_least is None and named:
            seen = [person for _, person in signed]
            yield from (f"The signature of {shown(person)} is missing." for person in named if person not in seen)
        elif len(set(approved)) < (at_least or 1):
            yield f"A signature is missing: {len(set(approved))} approved, and {at_least or 1} must."


def shown(person: Person) -> str:
    return ", ".join(sorted(person))
