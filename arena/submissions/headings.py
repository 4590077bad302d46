"""What a roster's headings mean, in the words of each course system and in many languages."""

import re
import unicodedata

from arena.submissions.people import squashed

# Of several id columns that everyone fills in, the first here gives the grade sheet's ids.
_HEADINGS = {
    "id": "ID",
    "orgdefinedid": "OrgDefinedId",
    "username": """Username, Anmeldename, Benutzername, Nom d'utilisateur, Nombre de usuario,
        Nom d'usuari, Nome utente, Nome de usuário, Nome do usuário, Nome de utilizador,
        Identificação de usuário, Gebruikersnaam, Nazwa użytkownika, Uživatelské jméno,
        Användarnamn, Brugernavn, Brukernavn, Käyttäjätunnus, Kullanıcı adı, Логин,
        Имя пользователя, اسم المستخدم, ユーザ名, 用户名""",
    "studentid": "Student ID, SID, Student number, Student no, Canvas user ID",
    "idnumber": """ID number, ID-Nummer, Matrikelnummer, Numéro d'identification, Número de ID,
        Número ID, Codice identificativo, Número de identificação, Numer ID, Tunnistenumero,
        Индивидуальный номер, IDナンバー, 学号""",
    "sisuserid": "SIS User ID",
    "identifier": "User ID, Identifier, Identifiant, Identificador, Identificativo",
    "sisloginid": "SIS Login ID",
    "login": "Login ID, Login, NetID",
    "email": """Email, Email address, E-Mail-Adresse, Adresse de courriel, Courriel,
        Dirección de correo, Correo electrónico, Adreça electrònica, Indirizzo email,
        Endereço de email, E-mailadres, E-mailová adresa, E-postadress, E-postadresse,
        Sähköpostiosoite, E-posta adresi, Адрес электронной почты, メールアドレス""",
    "github": "GitHub username, GitHub",
    "name": """Name, Student, Student name, Full name, Vollständiger Name, Nom complet,
        Nombre completo, Nome completo, Naam, Volledige naam, Imię i nazwisko, Celý název""",
    "first": """First name, First names, Given name, Given names, Forename, Forenames, First,
        Vorname, Prénom, Nombre, Nome, Voornaam, Imię, Jméno, Křestní jméno, Förnamn, Fornavn,
        Etunimi, Ad, Adı, Имя, الاسم الأول, 名""",
    # Nom comes last: beside Cognoms it is the first name.
    "last": """Last name, Surname, Family name, Last, Nachname, Nom de famille, Apellidos,
        Apellido, Cognoms, Cognome, Sobrenome, Apelido, Achternaam, Nazwisko, Příjmení, Efternamn,
        Efternavn, Etternavn, Sukunimi, Soyad, Soyadı, Фамилия, اسم العائلة, 姓, Nom""",
    "alias": "Alias, Aliases, Nickname, Pseudonym",
    "team": "Team, Team name, Pair, Équipe, Equipo",
    "group": """Group, Groups, Group name, Gruppe, Gruppen, Groupe, Groupes, Grupo, Grupos, Grup,
        Grups, Gruppo, Gruppi, Groep, Groepen, Grupa, Skupina, Grupp, Ryhmä, Группа, グループ""",
    "deadline": "Deadline",
    "role": "Role, Roles",
    "entry": "Entry",
    "section": "Section",
}
_KINDS = {squashed(word): kind for kind, words in _HEADINGS.items() for word in words.split(",")}
ID_KINDS = tuple(_HEADINGS)[: list(_HEADINGS).index("name")]

_NUMBER = r"(?P<points>\d+(?:[.,]\d+)?)"
_ITEMS = (
    re.compile(r"(?P<name>.+) \(\d+\)"),  # Canvas
    re.compile(rf"(?P<name>.+?)(?: \[[^\[\d]*{_NUMBER}?[^\[]*\])? ?\|\d+"),  # Blackboard
    re.compile(rf"(?P<name>.+) Points Grade(?: <\D*{_NUMBER}.*>)?"),  # Brightspace
)


def kind_of(heading: str) -> str:
    """What a column holds, such as `email`; empty if its heading is not known."""
    return _KINDS.get(squashed(heading), "")


def item_in(heading: str) -> tuple[str, float] | None:
    """The name of a gradebook's column of marks, and its points possible if the heading says."""
    plain = unicodedata.normalize("NFKC", heading)  # as without full-width brackets
    for pattern in _ITEMS if len(heading) < 500 else ():
        if found := pattern.fullmatch(heading) or pattern.fullmatch(plain):
            return found["name"], float((found.groupdict().get("points") or "0").replace(",", "."))
    return None
