"""A run's path, as it is typed and as a command gives it back."""

from pathlib import Path

from support import invoke, play, write, write_bot

from arena.engine import tournament


def test_the_flags_that_resume_a_run_can_be_pasted(here, monkeypatch):
    def interrupted(plan, out, **options):
        raise tournament.Interrupted(Path(out))

    monkeypatch.setattr(tournament, "run_plan", interrupted)
    write("c.yaml", "variants: [smf]\nbots: [random, highest]")
    assert "--resume --out 'week 1'" in invoke("run", "c.yaml", "--out", "week 1").stderr


def test_a_gradebooks_item_is_named_after_the_runs_folder_and_not_its_file(here):
    write_bot("in/ann.py")
    write("roster.csv", "First name,Last name,Username\nAnn,Lee,ann\n")
    play("week-1", ["in/ann.py", "random"], deals=1, isolation="none")
    flags = "--roster", "roster.csv", "--format", "moodle"
    assert invoke("grades", "week-1/run.json", *flags).stdout.splitlines()[0] == "Username,week-1"
