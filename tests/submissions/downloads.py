"""Downloads, laid out as each course system does it.

A builder takes `{person: {file name: bytes}}` and returns `{path: bytes}`, which `save` writes as
a folder or a zip. A person's value may be a list of attempts, oldest first. Two people of one name
are written "Student A" and "Student A#2". A person's ids go by their place in the dict, and
`week` changes whatever differs from one assignment to the next.
"""

import io
import re
import zipfile
from functools import partial
from itertools import count
from pathlib import Path


def bot(note="", top=""):
    """A bot that plays at random. `note` makes its content its own."""
    return (
        f"# {note}\nimport arena\n{top}\n"
        "class Mine(arena.Bot):\n"
        "    def choose(self, view):\n"
        "        return self.rng.choice(view.legal)\n"
    ).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def save(path, files):
    """As a zip if `path` ends in .zip, and else as a folder."""
    path = Path(path)
    whole = {path: zipped(files)} if path.suffix == ".zip" else {}
    for file, content in (whole or {path / name: data for name, data in files.items()}).items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return path


def login(person):
    return re.sub(r"\W", "", person).lower()


def _each(people):
    for number, (person, work) in enumerate(people.items(), 1):
        attempts = work if isinstance(work, list) else [work]
        yield number, person.partition("#")[0], login(person), attempts


def canvas(people, week=1):
    """Every attempt but the first is late, and a name that is uploaded again gets a number."""
    download, uploads = {}, count(9000 * week + 1)
    for number, name, _, attempts in _each(people):
        seen = []
        for attempt, files in enumerate(attempts):
            owner = f"{login(name)}{'_LATE' * bool(attempt)}_{100 + number}"
            if not files:
                download[f"{owner}_text.html"] = b"<p>See my email.</p>"
            for file, content in files.items():
                again = seen.count(file) + week - 1
                shown = f"{Path(file).stem}-{again}{Path(file).suffix}" if again else file
                download[f"{owner}_{next(uploads)}_{shown}"] = content
                seen.append(file)
    return download


def moodle(people, week=1, joint="_/"):
    """`joint` is "_/" for folders, "/" for those of Moodle 4.1 and later, and "_" for none."""
    download = {}
    for number, name, _, attempts in _each(people):
        owner = f"{name}_{1000 * week + number}_assignsubmission"
        if not attempts[-1]:
            download[f"{owner}_onlinetext{joint}onlinetext.html"] = b"<p>See my email.</p>"
        for file, content in attempts[-1].items():
            download[f"{owner}_file{joint}{file}"] = content
    return download


def blackboard(people, week=1, word="attempt"):
    download = {}
    for _, name, username, attempts in _each(people):
        for hour, files in enumerate(attempts, 10):
            stem = f"War_bot {week}_{username}_{word}_2026-01-{week:02}-{hour}-00-00"
            receipt = f"Name: {name} ({username})\nAssignment: War_bot {week}\n\nFiles:\n"
            for file, content in files.items():
                stored = f"{stem}_{file.encode('ascii', 'ignore').decode()}"
                receipt += f"\tOriginal filename: {file}\n\tFilename: {stored}\n\n"
                download[stored] = content
            download[f"{stem}.txt"] = receipt.replace("\n", "\r\n").encode()
    return download


def brightspace(people, week=1):
    download = {"index.html": b"<p>Comments</p>"}
    for number, name, _, attempts in _each(people):
        for hour, files in enumerate(attempts, 1):
            folder = f"{15000 + number}-{35000 + week} - {name} - May {week}, 2026 {hour}24 PM"
            files = files or {"text.html": b"<p>See my email.</p>"}
            download |= {f"{folder}/{file}": content for file, content in files.items()}
    return download


def gradescope(people, week=1):
    """A group is written "Student A & Student B". Only the last attempt is exported."""
    download, metadata, root = {}, "---\n", f"assignment_{week}_export"
    for number, names, username, attempts in _each(people):
        *earlier, last = (2000 * week + number + 100_000 * n for n in range(len(attempts)))
        metadata += f"submission_{last}:\n  :submitters:\n"
        for place, name in enumerate(names.split(" & ")):
            email = f"{login(name) if ' & ' in names else username}@example.edu"
            metadata += f"  - :name: {name}\n    :sid: '0{number}{place}'\n    :email: {email}\n"
        metadata += (
            f"  :created_at: &{number} 2026-01-01 10:00:00.000000000 Z\n  :score: 0.0\n"
            "  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess\n"
            "    output: |\n      :name: nobody\n      ...\n"
            f"  :history:{'' if earlier else ' []'}\n"
        )
        for id in earlier:
            metadata += f"  - :id: {id}\n    :created_at: *1\n"
            metadata += "    :submitters:\n    - :name: A Former Partner\n"
        for file, content in attempts[-1].items():
            download[f"{root}/submission_{last}/{file}"] = content
    return download | {f"{root}/submission_metadata.yml": metadata.encode()}


def github(people, week=1):
    """As `gh classroom clone student-repos` leaves it."""
    download = {}
    for _, _, username, attempts in _each(people):
        starter = {".git/HEAD": b"ref: refs/heads/main\n", "README.md": b"# Write a bot\n"}
        for file, content in (starter | attempts[-1]).items():
            download[f"war-{week}-submissions/war-{week}-{username}/{file}"] = content
    return download


SYSTEMS = {
    "canvas": canvas,
    "moodle": moodle,
    "moodle-4": partial(moodle, joint="/"),
    "moodle-flat": partial(moodle, joint="_"),
    "blackboard": blackboard,
    "brightspace": brightspace,
    "gradescope": gradescope,
    "github": github,
}
