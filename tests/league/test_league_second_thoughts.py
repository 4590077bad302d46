"""What an organiser undoes, does late or does out of order costs nobody a bot or a mark."""

import time
from itertools import permutations

import pytest
from clubs import HIGH, LOW, RANDOM, RARELY_BROKEN, Visitor, bot, rows_of, words_of, zipped
from desks import Tab
from support import invoke
from test_league_people import NAMESAKES, Course, from_moodle

from arena.engine.runner import Runner
from arena.errors import InputError
from arena.league import enrolment, entrants, intake, members, teams, versions
from arena.league.final import finished_final, want_final_if_due
from arena.results.grades import existing_item

NAMES = "Ann", "Bo", "Cy", "Di", "Ed", "Flo"
PAST = "2001-05-17"


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def in_teams(marks):
    rows = (f"{n},{name},{team.strip()}\n" for n, (name, team) in enumerate(zip(NAMES, marks), 1))
    return "id,name,team\n" + "".join(rows)


def bots(course, names=NAMES):
    return [next(reversed(course.code(name)), None) for name in names]


def three_pairs(course):
    course.load(in_teams("AABBCC"))
    for name, source in ("Ann", LOW), ("Cy", HIGH), ("Ed", RANDOM):
        course.enter_unchecked(name, source)


def test_a_member_put_in_the_wrong_team_and_back_has_her_own_bot(course):
    course.load(in_teams(" BB"))
    course.enter_unchecked("Ann", LOW)
    course.enter_unchecked("Bo", HIGH)
    for team in "B", "":
        course.about("Ann", "team", team=team)
    assert (course.code("Ann"), course.playing()) == ([LOW], {"Ann": 1, "B": 1})


def test_a_team_keeps_no_bot_of_a_member_who_was_in_it_by_mistake(course):
    course.load(in_teams("AABB"))
    course.enter_unchecked("Ann", LOW)
    for team in "B", "A":
        course.about("Ann", "team", team=team)
    assert [course.code(name) for name in NAMES[:4]] == [[LOW], [LOW], [], []]
    assert "have no bot now: Cy and Di" in course.page()


def test_the_wrong_teams_and_then_the_right_ones_give_every_team_its_own_bot(course):
    three_pairs(course)
    for wrong in ["XYXZYZ", "XXXXYY", *sorted(set(permutations("AABBCC")))[::11]]:
        course.load(in_teams(wrong))
        course.load(in_teams("AABBCC"))
        assert bots(course) == [LOW, LOW, HIGH, HIGH, RANDOM, RANDOM], wrong
        assert course.playing() == {"A": 1, "B": 1, "C": 1}, wrong


def test_strangers_who_take_over_a_teams_name_do_not_get_its_code(course):
    three_pairs(course)
    course.load(in_teams("BCACAB"))
    assert LOW not in course.code("Cy")
    assert bots(course) == [RANDOM, HIGH, RANDOM, HIGH, RANDOM, RANDOM]


def test_a_team_that_splits_while_its_upload_waits_for_the_check_shares_that_one_too(course):
    course.load(in_teams("AA"))
    course.enter_unchecked("Ann", LOW)
    course.upload("Ann", HIGH)
    course.about("Bo", "team", team="")
    assert course.code("Ann") == course.code("Bo") == [LOW, HIGH]


def test_a_restored_member_does_not_get_what_her_partner_has_since_written_with_another(course):
    course.load(in_teams("AA "))
    course.enter_unchecked("Ann", LOW)
    course.about("Ann", "removed")
    for name in "Bo", "Cy":
        course.about(name, "team", team="B")
    course.enter_unchecked("Cy", HIGH)
    course.about("Ann", "removed", restore="yes")
    assert HIGH not in course.code("Ann")


def test_a_contest_that_is_added_after_its_deadline_has_the_teams(tmp_path):
    Course(tmp_path, contests=[{"name": "One"}]).load(in_teams("AABB"))
    course = Course(tmp_path, contests=[{"name": "One"}, {"name": "Two", "deadline": PAST}])
    course.at("Two").take_in({"Ann.py": LOW, "Cy.py": HIGH})
    assert bots(course, NAMES[:4]) == [LOW, LOW, HIGH, HIGH]


def test_a_contest_can_take_the_name_that_another_gives_up(tmp_path):
    course = Course(tmp_path, contests=[{"name": "Week 3"}, {"name": "Week 4"}])
    course.upload("Ann", LOW)
    course.at("Week 4").upload("Ann", HIGH)
    moved = [{"name": "Week 3"}, *({"name": f"Week {n + 1}", "was": f"Week {n}"} for n in (3, 4))]
    for _ in range(2):
        course = Course(tmp_path, contests=moved)
        assert [course.at(one["name"]).code("Ann") for one in moved] == [[], [LOW], [HIGH]]


def test_a_roster_that_is_numbered_anew_leaves_each_link_and_bot_with_its_owner(course):
    first = "id,name\n1,Ann\n2,Bo\n3,Cy\n"
    links = {row["name"]: row["link"] for row in rows_of(course.load(first).data)}
    for name, source in ("Ann", LOW), ("Bo", HIGH), ("Cy", RANDOM):
        course.enter_unchecked(name, source)
    for roster in "id,name\n1,Bo\n2,Cy\n3,Di\n", first:
        course.load(roster)
        assert bots(course, NAMES[:4]) == [LOW, HIGH, RANDOM, None]
        assert "<h2>Bo</h2>" in Visitor(course.site, links["Bo"]).text("/me")
        ids = [course.member(name).on_roster.id for name in course.names()]
        assert len(set(ids)) == 4
    course.take_in({"2.py": LOW, "3.py": LOW})
    assert bots(course, NAMES[:4]) == [LOW, LOW, LOW, None]


def test_an_entry_that_is_taken_back_is_gone_from_the_wrong_member_with_its_later_files(course):
    course.load(NAMESAKES)
    course.enter_unchecked("Ann Lee", RANDOM)
    course.take_in(from_moodle({"Ann Lee_71": LOW}))
    [leftover] = intake.leftovers(course.contest)
    course.post(f"/leftovers/{leftover.id}", owner=course.member("Ann Lee").id)
    course.take_in(from_moodle({"Ann Lee_71": HIGH}))
    course.post(f"/leftovers/{leftover.id}", owner="undo")
    ann = course.visitor("Ann Lee")
    assert [ann.get(f"/me/versions/{n}").status_code for n in (1, 2, 3)] == [200, 404, 404]
    assert ann.get("/me/versions/2?earlier=1").status_code == 404
    assert "Whose are these" in course.page("/download")
    course.post(f"/leftovers/{leftover.id}", owner=course.member("Ann Lee (2)").id)
    assert [course.code(name) for name in course.names()] == [[RANDOM], [HIGH], []]
    assert "Being checked 1 of 1" in course.page("/download")


def test_a_download_says_whose_upload_it_takes_the_place_of(course):
    course.load(in_teams("  "))
    course.upload("Ann", HIGH)
    course.take_in({"Ann.py": LOW, "Bo.py": LOW})
    assert "what was uploaded here by Ann." in course.page("/download")


def test_an_extension_never_ends_before_everyone_elses_deadline(course):
    course.load(in_teams("  "))
    course.post("/deadline", deadline="2101-05-10T12:00", zone="UTC")
    course.about("Ann", "deadline", deadline="2101-05-12T12:00", zone="UTC")
    course.about("Bo", "deadline", deadline="2101-05-08T12:00", zone="UTC")
    days = []
    for day in 20, 10:
        course.post("/deadline", deadline=f"2101-05-{day}T12:00", zone="UTC")
        own = (entrants.deadline_of(course.contest, course.entrant(name)) for name in NAMES[:2])
        days.append([time.gmtime(deadline).tm_mday for deadline in own])
    assert days == [[20, 8], [12, 8]]


def is_due(course):
    want_final_if_due(course.contest)
    return bool(course.contest.get("final_wanted"))


def test_a_final_that_plays_itself_waits_for_a_download_from_after_the_deadline(tmp_path):
    course = Course(tmp_path, auto_final=True, deadline="2101-05-17")
    course.take_in({"Ann.py": LOW, "Bo.py": LOW})
    assert "once you have taken in a download from after" in course.page()
    course.contest.set(deadline=time.time())
    assert not is_due(course)
    course.take_in({"Ann.py": HIGH, "Bo.py": LOW})
    enrolment.set_deadline(course.contest, course.member("Bo"), time.time())
    assert not is_due(course)
    course.take_in({"Ann.py": HIGH, "Bo.py": HIGH})
    assert is_due(course)


@pytest.mark.slow
def test_a_first_download_after_a_final_that_played_itself_gives_a_new_final(tmp_path):
    course = Course(tmp_path, auto_final=True)
    course.load(in_teams("   "))
    for name in "Ann", "Cy":
        course.enter(name, LOW)
    course.contest.set(deadline=time.time())
    course.engine.play_finals()
    assert course.marks("status") == {"Ann": "played", "Bo": "missing", "Cy": "played"}
    assert "Take it in, for a new final" in course.page()

    download = zipped({"Bo.py": HIGH, "Stranger.py": RANDOM})
    for data, form, status in (download, {}, 409), (b"no zip", {"reopen": ""}, 400):
        assert (
            course.organiser.post("/organiser/download", data, "a.zip", **form).status_code
            == status
        )
        assert finished_final(course.contest)
    course.post("/download", download, "class.zip", reopen="")
    assert "The final is set aside. The next plays itself" in course.page("/download")
    course.engine.play_finals()
    assert not course.contest.final_has_begun
    course.post(f"/leftovers/{intake.leftovers(course.contest)[0].id}", owner="nobody")
    course.engine.play_finals()
    assert course.marks("status") == dict.fromkeys(NAMES[:3], "played")
    assert (course.data / "final-earlier-1" / "standings.json").exists()


def test_a_backup_that_is_restored_after_the_deadline_plays_no_final_by_itself(tmp_path):
    course, copy = Course(tmp_path, auto_final=True), tmp_path / "restored"
    course.upload("Ann", LOW)
    course.contest.set(deadline=60.0)
    invoke("league", "backup", copy / "league", "--data", course.data)
    restored = Course(copy, auto_final=True)
    assert (is_due(course), is_due(restored)) == (True, False)
    assert "may lack uploads" in restored.warnings[0]


def test_no_refusal_on_the_site_quotes_a_command(tmp_path):
    goals = [{"beat": "random", "score": 0.5}]
    course = Course(tmp_path, contests=[{"name": "One"}, {"name": "Two", "milestones": goals}])
    for query in "of=One", "of=Two&points=5", "of=":
        refusal = words_of(course.organiser.get(f"/organiser/grades.csv?{query}").text)
        assert "has not been played" in refusal
        assert "arena " not in refusal and "--" not in refusal


def test_an_upload_goes_to_the_contest_that_it_names(tmp_path):
    course = Course(tmp_path, contests=[{"name": "One"}, {"name": "Two"}])
    course.visitor("Ann").api("POST", "/api/versions?name=two", LOW)
    assert [course.at(name).code("Ann") for name in ("One", "Two")] == [[], [LOW]]


def test_no_milestone_is_given_up_for_the_arenas_failure_or_an_entry_without_an_owner(tmp_path):
    goals = [{"beat": "random", "score": 0.5}]
    course = Course(tmp_path, contests=[{"name": "One", "milestones": goals}])
    course.load(NAMESAKES + "Cy,Li,4\nAnne,Lee,5\n")
    versions.fail(course.league, course.upload("Bo Ng", LOW), versions.UNCHECKED)
    course.take_in(from_moodle({"Ann Lee_71": LOW, "C Li_72": LOW}))
    course.about("Anne Lee", "merge", other=course.member("Ann Lee (2)").id)
    assert course.marks("points") == {"Ann Lee": "", "Bo Ng": "", "Cy Li": "0.0", "Anne Lee": ""}
    assert "until you say whose they are: Ann Lee and C Li" in course.page()


@pytest.mark.slow
def test_an_extension_or_a_member_who_comes_back_after_the_final_is_let_in_on_the_site(tmp_path):
    course = Course(tmp_path, auto_final=True)
    course.load(in_teams("AA   "))
    for name, source in ("Ann", LOW), ("Cy", HIGH), ("Di", RANDOM):
        course.enter(name, source)
    course.about("Di", "removed")
    course.contest.set(deadline=60.0)
    course.engine.play_finals()
    before = course.marks("points")
    course.about("Ann", "removed")
    assert course.marks("points") == {name: before[name] for name in ("Bo", "Cy", "Ed")}
    course.about("Di", "removed", restore="yes")
    assert "began without their bot" in course.page()

    for _ in range(2):
        course.post("/reopen")
    course.engine.play_finals()
    assert not course.contest.final_has_begun
    course.about("Ed", "deadline", deadline="2101-05-12T12:00", zone="UTC")
    course.upload("Ed", HIGH)
    course.about("Ed", "deadline", deadline="2001-05-12T12:00", zone="UTC")
    course.engine.play_finals()
    assert finished_final(course.contest)
    assert set(course.marks("status").values()) == {"played"}
    assert invoke("verify", course.data / "final-earlier-1").exit_code == 0


def test_a_contest_with_only_drafts_is_not_lost_to_a_new_name(tmp_path):
    Tab(Course(tmp_path, contests=[{"name": "One"}]).visitor("Ann").client).type(HIGH).save()
    with pytest.raises(InputError, match="give it `was: One`"):
        Course(tmp_path, contests=[{"name": "First"}])


def test_an_extension_that_is_set_in_the_wrong_contest_is_remarked_on(tmp_path):
    course = Course(tmp_path, contests=[{"name": "Two", "deadline": "2101-05-17"}])
    course.about("Ann", "deadline", deadline="2101-02-12T12:00", zone="UTC")
    page = course.page()
    assert "their own in War, Two" in page and "That is no extension" in page


def test_marks_are_out_of_what_the_latest_export_says_though_a_student_has_left(course):
    export = "Student,ID,Section,HW (7)\nPoints Possible,,,{}\nAnn,1,A,\n"
    course.load(export.format(10) + "Bo,2,A,\n")
    course.load(export.format(20))
    people = [member.on_roster for member in members.competing(course.league)]
    assert existing_item(people, "HW") == ("HW (7)", 20)


def given_to_ann(course, source):
    """Take in an entry that fits two namesakes, and give it to one. Returns its address."""
    course.load(NAMESAKES)
    course.take_in(from_moodle({"Ann Lee_71": source}))
    [leftover] = intake.leftovers(course.contest)
    course.post(f"/leftovers/{leftover.id}", owner=course.member("Ann Lee").id)
    course.engine.check_uploads()
    return f"/leftovers/{leftover.id}"


def test_her_own_upload_of_the_code_of_an_entry_that_is_taken_back_keeps_its_page(course):
    leftover = given_to_ann(course, RARELY_BROKEN)
    course.enter("Ann Lee", RARELY_BROKEN + b"# mine")
    course.post(leftover, owner="undo")
    course.enter("Bo Ng", HIGH)
    course.play()
    page = course.visitor("Ann Lee").text("/me")
    assert "Version 2 passed its check, and plays" in page and "private message" in page
    assert invoke("verify", course.data).exit_code == 0


def during_a_match(course, monkeypatch, change):
    """Play, and make a `change` between the booking of the first match and its end."""
    play = Runner.play

    def interrupted(runner, chunks):
        monkeypatch.setattr(Runner, "play", play)
        booked = [next(chunks)]
        change()
        yield from play(runner, [*booked, *chunks])

    monkeypatch.setattr(Runner, "play", interrupted)
    course.play()


def test_a_match_under_way_is_not_hers_once_its_entry_is_taken_back(course, monkeypatch):
    leftover = given_to_ann(course, bot("print('private output'); return view.legal[0]"))
    course.enter("Bo Ng", HIGH)
    during_a_match(course, monkeypatch, lambda: course.post(leftover, owner="undo"))
    assert "private output" not in course.visitor("Ann Lee").text("/matches/1")


def test_a_match_under_way_is_not_confused_with_one_of_the_same_code_and_name(course, monkeypatch):
    leftover = given_to_ann(course, RANDOM)
    course.enter("Bo Ng", HIGH)

    def settle_again():
        for owner in "undo", course.member("Ann Lee").id:
            course.post(leftover, owner=owner)
        course.engine.check_uploads()

    during_a_match(course, monkeypatch, settle_again)
    assert course.rows()["Ann Lee"].games == 4
    assert invoke("verify", course.data).exit_code == 0


def test_an_upload_plays_though_its_member_is_merged_during_its_check(course, monkeypatch):
    course.load(in_teams("  "))
    course.upload("Bo", LOW)
    admit = versions.admit

    def merge_first(*arguments):
        course.about("Ann", "merge", other=course.member("Bo").id)
        admit(*arguments)

    monkeypatch.setattr(versions, "admit", merge_first)
    course.engine.check_uploads()
    assert list(course.playing().values()) == [1]


def test_a_member_restored_after_the_final_gets_nothing_of_her_partners_new_team(course):
    course.load(in_teams("AA BB"))
    for name in "Ann", "Di":
        course.enter_unchecked(name, LOW)
        course.about(name, "removed")
    for name in "Bo", "Cy":
        course.about(name, "team", team="C")
    for name in "Cy", "Ed":
        course.enter_unchecked(name, HIGH)
    teams.regroup(course.league)  # as a final does when it begins
    course.contest.final_folder.mkdir()
    for name in "Ann", "Di":
        course.about(name, "removed", restore="yes")
    assert course.code("Ann") == []
    assert "<h2>Ann</h2>" in course.visitor("Ann").text("/me")
    assert course.entrant("Di") == course.entrant("Ed")


def test_a_form_that_names_a_member_who_could_not_exist_is_no_failure(course):
    leftover = given_to_ann(course, LOW)
    course.post(leftover, owner="undo")
    for form in leftover, f"/members/{course.member('Bo Ng').id}/merge":
        sent = course.organiser.post(f"/organiser{form}", owner=2**70, other=2**70)
        assert sent.status_code == 404


def test_a_deadline_at_the_end_of_the_calendar_is_refused_and_breaks_no_page(course):
    form = {"deadline": "9999-12-31T23:59", "zone": "America/New_York"}
    assert course.organiser.post("/organiser/deadline", **form).status_code == 400
    assert "Deadline and final" in course.page()
