"""Members, teams and course systems' downloads."""

import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, Club, Visitor, bot, rows_of, words_of, zipped
from support import invoke

from arena.league import entrants, intake, members, versions
from arena.league.final import want_final_if_due

CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section\n    Points Possible,,,,\n"
    '"Lee, Ann",5015,s1,alee@example.org,A\n"Ng, Bo",5016,s2,bng@example.org,A\n'
    '"Chen, Cai",5017,s3,cchen@example.org,A\n'
)
FROM_CANVAS = {"leeann_5015_1_bot.py": LOW, "ngbo_LATE_5016_2_bot.py": HIGH}
NAMESAKES = "First name,Last name,ID number\nAnn,Lee,1\nAnn,Lee,2\nBo,Ng,3\n"


def from_moodle(files):
    return {f"{name}_assignsubmission_file/bot.py": data for name, data in files.items()}


class Course(Club):
    def __init__(self, folder, **league):
        super().__init__(folder, bots=[], deals=2, league={"title": "War", **league})
        self.organiser = self.visitor("Teacher", organiser=True)

    def post(self, path, *file, **form):
        response = self.organiser.post(f"/organiser{path}?contest={self.contest.id}", *file, **form)
        assert response.status_code in (200, 303), words_of(response.text)
        return response

    def about(self, name, action, **form):
        return self.post(f"/members/{self.member(name).id}/{action}", **form)

    def load(self, roster):
        return self.post("/roster", roster.encode(), "class.csv")

    def take_in(self, files):
        self.post("/download", zipped(files), "class.zip")

    def page(self, path=""):
        return words_of(self.organiser.text(f"/organiser{path}?contest={self.contest.id}"))

    def names(self):
        return sorted(member.name for member in members.competing(self.league))

    def code(self, name):
        """The files of their entrant's versions, the oldest first."""
        own = versions.versions_of(self.league, self.entrant(name).id)
        return [versions.stored_file(self.league, v) for v in own[::-1] if v.status != "failed"]

    def enter_unchecked(self, name, source):
        version = self.upload(name, source)
        versions.admit(self.league, version, "hash", source.decode(), {})

    def playing(self):
        return {player.name: player.number for player in versions.playing(self.contest)}

    def marks(self, key):
        file = self.organiser.get("/organiser/grades.csv", query_string={"of": self.contest.name})
        return {row["name"]: row[key] for row in rows_of(file.data)}


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


def test_a_download_before_the_roster_and_a_roster_with_other_ids_are_the_same_people(course):
    course.take_in(FROM_CANVAS)
    assert len(course.names()) == 2
    links = rows_of(course.load(CANVAS).data)
    assert sorted(row["email"] for row in links)[0] == "alee@example.org"
    course.load("id,name\nx1,Ann Lee\nx2,Bo Ng\nx3,Cai Chen\n")
    course.take_in(FROM_CANVAS)
    course.load(CANVAS)
    ann, cai, bo = sorted(course.names(), key=lambda name: ("Ann" not in name, "Bo" in name))
    assert [course.code(name) for name in (ann, bo, cai)] == [[LOW], [HIGH], []]


def test_an_id_that_differs_is_another_person_until_the_organiser_says_so_once(tmp_path):
    course = Course(tmp_path, contests=[{"name": "One"}, {"name": "Two"}])
    course.load(CANVAS)
    download = FROM_CANVAS | {"leeann_6120_3_bot.py": RANDOM}
    ann, cai = (next(n for n in course.names() if first in n) for first in ("Ann", "Cai"))
    course.take_in(download)
    assert course.code(ann) == [LOW]
    [leftover] = intake.leftovers(course.contest)
    assert "Say whose these entries are" in course.page()
    assert course.organiser.get(f"/organiser/leftovers/{leftover.id}").data == RANDOM
    course.post(f"/leftovers/{leftover.id}", owner=course.member(cai).id)
    for contest in "One", "Two":
        course.at(contest).take_in(download)
        assert (course.code(ann), course.code(cai)) == ([LOW], [RANDOM])
        assert "Say whose" not in course.page()


def test_moodles_namesakes_are_settled_and_a_mistake_is_undone(course):
    course.load(NAMESAKES)
    download = from_moodle({"Ann Lee_71": LOW, "Ann Lee_72": HIGH, "Bo Ng_73": RANDOM})
    course.take_in(download)
    one, two = sorted(intake.leftovers(course.contest), key=lambda one: one.key)
    assert "it could be Ann Lee or Ann Lee (2)" in course.page("/download")
    course.post(f"/leftovers/{one.id}", owner=course.member("Ann Lee (2)").id)
    assert course.organiser.post(f"/organiser/leftovers/{one.id}", owner="new").status_code == 409
    course.post(f"/leftovers/{one.id}", owner="undo")
    course.post(f"/leftovers/{one.id}", owner=course.member("Ann Lee").id)
    course.post(f"/leftovers/{two.id}", owner=course.member("Ann Lee (2)").id)
    course.take_in(download)
    assert [course.code(name) for name in course.names()] == [[LOW], [HIGH], [RANDOM]]


def test_a_file_that_was_set_aside_is_not_asked_about_again(course):
    course.load(NAMESAKES)
    course.take_in({"Bo Ng.py": LOW, "example.py": HIGH})
    course.post(f"/leftovers/{intake.leftovers(course.contest)[0].id}", owner="nobody")
    course.take_in({"Bo Ng.py": LOW, "example.py": HIGH})
    assert "Whose are these" not in course.page("/download")


def test_a_zip_with_one_late_file_is_taken_in(course):
    course.load("id,name\n1,Cai Chen\n2,Bo Ng\n")
    course.take_in({"Cai Chen.py": LOW})
    assert course.code("Cai Chen") == [LOW]


@pytest.mark.slow
def test_each_entry_of_a_download_is_listed_with_what_its_check_found(course):
    sources = {"Ann": b"def (", "Bo": b"import nothing_such\n" + LOW, "Cy": b"", "Di": LOW}
    course.take_in(
        {f"{name}.py": data for name, data in sources.items()} | {"Ed.py": bot("return 99")}
    )
    assert "Passed" not in course.page("/download")
    course.engine.check_uploads()
    failed, passed = course.page("/download").split("Passed")
    for cause in "cannot play 4 of 5", "SyntaxError", "nothing_such", "Cy.py defines no", "99":
        assert cause in failed
    assert "Di" in passed


def test_a_removed_entry_says_so_in_the_next_download_and_can_be_restored(course):
    course.take_in({"Ann.py": LOW, "Bo.py": HIGH})
    course.enter_unchecked("Ann", RANDOM)
    course.about("Ann", "remove")
    course.take_in({"Ann.py": LOW, "Bo.py": HIGH})
    assert (course.playing(), "You removed this entry" in course.page("/download")) == ({}, True)
    assert "Restore entry" in course.page()
    course.about("Ann", "restore")
    assert course.playing() == {"Ann": 2}


def test_a_removed_member_stays_out_until_restored_with_her_link_and_bot(course):
    link = rows_of(course.load("id,name\n1,Ann\n2,Bo\n").data)[0]["link"]
    ann = Visitor(course.site, link)
    course.enter_unchecked("Ann", LOW)
    course.about("Ann", "removed")
    course.load("id,name\n1,Ann\n2,Bo\n")
    course.take_in({"Ann.py": HIGH, "Bo.py": HIGH})
    assert (course.names(), course.playing(), ann.get("/me").status_code) == (["Bo"], {}, 403)
    assert ann.api("POST", "/api/versions", HIGH).status_code == 403
    course.about("Ann", "removed", restore="yes")
    assert (course.playing(), ann.get("/me").status_code) == ({"Ann": 1}, 200)


def test_merged_members_have_the_uploads_of_both_and_stay_one(course):
    course.take_in({"coolbot.py": LOW, "Bo Ng.py": LOW})
    course.load("id,name\n1,Ann Lee\n2,Bo Ng\n")
    assert "still in the league: coolbot" in course.page()
    course.enter_unchecked("Ann Lee", HIGH)
    course.about("Ann Lee", "merge", other=course.member("coolbot").id)
    assert (course.code("Ann Lee"), course.playing()) == ([LOW, HIGH], {"Ann Lee": 2})
    course.load("id,name\n1,Ann Lee\n2,Bo Ng\n")
    course.take_in({"coolbot.py": RANDOM, "Bo Ng.py": LOW})
    assert (course.names(), course.code("Ann Lee")[-1]) == (["Ann Lee", "Bo Ng"], RANDOM)


def test_a_rosters_role_makes_an_assistant_who_is_no_member(course):
    links = rows_of(course.load("id,name,role\n1,Ann,\n2,Tam,assistant\n").data)
    assert course.names() == ["Ann"]
    assert "change nothing" in Visitor(course.site, links[1]["link"]).text("/organiser")
    refused = invoke("league", "invite", "Tam", "--renew", "--data", course.data)
    assert "add --assistant" in refused.stderr


def in_teams(*teams):
    rows = (f"{n},{name},{team}\n" for n, (name, team) in enumerate(zip(NAMES, teams)))
    return "id,name,team\n" + "".join(rows)


NAMES = "Ann", "Bo", "Cy", "Di"


def test_a_team_has_one_entry_and_sees_who_uploaded_each_version(course):
    course.load(in_teams("Red", "Red", "Blue", ""))
    course.enter_unchecked("Ann", LOW)
    course.enter_unchecked("Bo", HIGH)
    assert course.playing() == {"Red": 2}
    ann = course.visitor("Ann")
    for text in "In Red, with Bo", "2by Bo", "1by Ann", "18 of 20":
        assert text in words_of(ann.text("/me"))
    assert ann.get("/me/versions/2").data == HIGH
    assert course.visitor("Cy").get("/me/versions/2").status_code == 404


@pytest.mark.parametrize(
    "download", [from_moodle({"Red_501": LOW, "Blue_502": HIGH}), {"Bo.py": LOW, "Cy.py": HIGH}]
)
def test_a_download_that_names_a_team_or_one_member_is_the_teams(course, download):
    course.load(in_teams("Red", "Red", "Blue", "Blue"))
    course.take_in(download)
    assert list(map(course.code, NAMES)) == [[LOW], [LOW], [HIGH], [HIGH]]


def test_nobody_loses_a_bot_when_teams_form_change_their_names_or_split(course):
    course.load(in_teams("", "", "", ""))
    course.enter_unchecked("Ann", LOW)
    course.enter_unchecked("Bo", HIGH)
    course.enter_unchecked("Cy", RANDOM)
    course.load(in_teams("1", "1", "2", "2"))
    assert list(map(course.code, NAMES)) == [[HIGH], [HIGH], [RANDOM], [RANDOM]]
    assert course.playing() == {"Team 1": 1, "Team 2": 1}
    ann = course.visitor("Ann")
    assert "before the teams changed" in ann.text("/me")
    assert ann.get("/me/versions/1?earlier=1").data == LOW
    assert course.visitor("Cy").get("/me/versions/1?earlier=1").status_code == 404
    course.load(in_teams("2", "2", "1", "1"))
    course.load("id,name\n0,Ann\n1,Bo\n")
    assert list(map(course.code, NAMES)) == [[HIGH], [HIGH], [RANDOM], [RANDOM]]
    course.enter_unchecked("Bo", RANDOM)
    course.enter_unchecked("Cy", LOW)
    course.about("Ann", "team", team="")
    course.about("Di", "team", team="")
    assert list(map(course.code, NAMES)) == [[LOW, RANDOM], [HIGH, RANDOM], [RANDOM, LOW], [LOW]]
    assert len({course.entrant(name).id for name in NAMES}) == 4


def test_new_teams_leave_alone_a_contest_that_has_closed_or_has_none(tmp_path):
    listed = [{"name": "One"}, {"name": "Two"}, {"name": "Alone", "teams": False}]
    course = Course(tmp_path, contests=listed)
    course.load(in_teams("A", "A", "B", "B"))
    course.contest.set(deadline=60.0)
    course.at("Two").load(in_teams("A", "B", "A", "B"))
    found = [entrants.teams(course.at(one["name"]).contest).values() for one in listed]
    assert [sorted("+".join(m.name for m in team) for team in own) for own in found] == [
        ["Ann+Bo", "Cy+Di"],
        ["Ann+Cy", "Bo+Di"],
        list(NAMES),
    ]


@pytest.mark.slow
def test_a_team_shares_its_mark_which_no_later_roster_changes(course):
    course.load(in_teams("A", "A", "B", "B"))
    for name, source in ("Ann", HIGH), ("Di", RANDOM), ("Cy", BROKEN):
        course.enter(name, source)
    course.play_final()
    marks = course.marks("score")
    assert marks["Ann"] == marks["Bo"]
    assert float(marks["Bo"]) + float(marks["Cy"]) == pytest.approx(1)
    before = course.organiser.get("/organiser/grades.csv").data
    course.load(in_teams("A", "B", "A", "B"))
    assert "its teams stay as they were" in course.page()
    assert course.organiser.get("/organiser/grades.csv").data == before
    merge = f"/organiser/members/{course.member('Ann').id}/merge"
    assert course.organiser.post(merge, other=course.member("Di").id).status_code == 409


@pytest.mark.slow
def test_the_site_and_the_command_give_the_same_file_with_who_was_late_or_is_unsettled(course):
    course.load(CANVAS.replace("Ann", "Zoë"))
    course.take_in(
        {"leezoë_5015_1_bot.py": LOW, "ngbo_LATE_5016_2_bot.py": HIGH, "chencai_9_3_bot.py": LOW}
    )
    course.play_final()
    assert list(course.marks("status").values()) == ["played", "played", "unsettled"]
    assert [bool(late) for late in course.marks("late").values()] == [False, True, False]
    for format in "csv", "canvas":
        file = course.organiser.get(f"/organiser/grades.csv?format={format}&points=10&item=HW+1")
        flags = "--format", format, "--points", 10, "--item", "HW 1"
        assert file.data == invoke("grades", course.data, *flags).stdout_bytes
    refused = course.organiser.get("/organiser/grades.csv?format=blackboard")
    assert (refused.status_code, "Username" in refused.text) == (409, True)


def test_a_final_that_plays_itself_waits_until_every_entry_has_its_owner(tmp_path):
    course = Course(tmp_path, deadline="2001-05-17")
    course.load(NAMESAKES)
    course.take_in(from_moodle({"Ann Lee_71": LOW, "Bo Ng_73": RANDOM}))
    want_final_if_due(course.contest)
    assert not course.contest.get("final_wanted")
    [leftover] = intake.leftovers(course.contest)
    course.post(f"/leftovers/{leftover.id}", owner=course.member("Ann Lee").id)
    want_final_if_due(course.contest)
    assert course.contest.get("final_wanted")


def test_a_download_is_taken_in_whole_or_not_at_all(course):
    course.load("id,name\n1,Ann\n2,Bo\n")
    (course.data / "entries").mkdir(exist_ok=True)
    course.league.entry_folder(2).write_text("in the way")
    download = zipped({"Ann.py": LOW, "Bo.py": HIGH})
    assert course.organiser.post("/organiser/download", download, "class.zip").status_code == 507
    assert not course.contest.has_uploads


@pytest.mark.slow
def test_the_site_writes_each_gradebooks_file_from_that_gradebooks_export(course):
    exports = {
        "moodle": "First name,Last name,Email address\nAnn,Lee,a@example.org\nBo,Ng,b@example.org",
        "blackboard": "Last Name,First Name,Username,HW [Total Pts: 10 Score] |66\n"
        "Lee,Ann,al,\nNg,Bo,bn,",
        "brightspace": "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n"
        "#1,Lee,Ann,#\n#2,Ng,Bo,#",
    }
    course.load(exports["moodle"])
    course.enter("Ann Lee", HIGH)
    course.enter("Bo Ng", HIGH)
    course.play_final()
    files = []
    for format, export in exports.items():
        course.load(export)
        file = course.organiser.text(f"/organiser/grades.csv?format={format}&item=HW&points=10")
        files.append(file.splitlines())
    assert [file[:2] for file in files] == [
        ["Email address,HW", "a@example.org,5"],
        ['"Username","HW [Total Pts: 10 Score] |66"', '"al","5"'],
        ["OrgDefinedId,Username,HW Points Grade,End-of-Line Indicator", "#1,al,5,#"],
    ]
    assert '<option value="HW">' in course.organiser.text("/organiser")
