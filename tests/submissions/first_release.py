"""The class on which version 0.1.0 played the runs in first-release/. Never remake those runs.

Their paths were then made to start with /contest, and their standings.json was dropped.
"""

from downloads import blackboard, bot, zipped

HELPED = bot("c", "import helper")
CLASS = {
    "studenta_101_9001_bot.py": bot("a"),
    "studenta_LATE_101_9050_bot-1.py": bot("a again"),
    "studentb_102_9002_mine.py": bot("b"),
    "studentc_103_9004_bot.py": HELPED,
    "studentc_103_9005_helper.py": b"X = 1\n",
    "Student D_13_assignsubmission_file_bot.py": bot("d"),
    "Student E_14_assignsubmission_file_/bot.py": bot("e"),
    "Student E_14_assignsubmission_file_/bot (1).py": bot("e again"),
    "submission_2001/bot.py": bot("f"),
    "submission_metadata.yml": b"submission_2001:\n  :submitters:\n  - :name: Student F\n",
    **blackboard({"Student G": {"bot.py": bot("g")}, "Z": {"a.py": bot("y"), "b.py": bot("z")}}),
    "plain.zip": zipped({"p/bot.py": bot("h"), "p/xx": b""}, 0).replace(b"xx", "é".encode()),
}
FORMATS = {
    "gauntlet": "{use: gauntlet, challengers: [studenta_101_9001_bot, Student E_14]}",
    "swiss": "{use: swiss, rounds: 2}",
}


def config(format):
    variant = "{game: smf, rules: {max_rounds: 3, at_limit: most_cards}}"
    return (
        f"variants: [{variant}]\nbots: [in, random]\nformat: {FORMATS[format]}\n"
        "deals: 1\nseed: 1\nisolation: process\n"
    )
