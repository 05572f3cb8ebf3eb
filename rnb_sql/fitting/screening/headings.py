"""What a column's heading hints at. No hint is acted on unless the values agree."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Likeness = Literal["none", "a word", "close"]
_MAX_RELATED = 6  # columns that share a word with the outcome, for that word to be a hint

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PEOPLE = _words(
    "account acct agent applicant author borrower buyer child client contact cust customer "
    "debtor defendant doctor driver employee holder inmate judge lawyer manager member offender "
    "officer owner passenger patient person player respondent spouse student subj subject "
    "teacher underwriter user worker"
)
_PARTS_OF_NAMES = _words("f first fore full given l last m maiden middle nick sur")
_THINGS = _words(
    "agency area bank borough branch brand business category channel city class college company "
    "country county department dept diagnosis district division drug education employer grade "
    "group hospital industry item job location make market model neighborhood neighbourhood "
    "occupation offence offense office org place plan position product profession program "
    "province purpose region school sector segment shop site species state station status store "
    "team title town type university vendor zone"
)
_CASES = _words(
    "application case claim contract family household loan order policy record ticket transaction"
)
_CODED = _words(
    "agency area branch cd code county dealer district id office region shop site state store "
    "zip zone"
)
_CONTACTS = _words(
    "addr address cell email fax iban mail mobile passport phone ssn street tel telephone"
)
_KEYS = _words("guid id identifier key pk rowid rownames rownum uuid")
_NUMBERINGS = _words("idx index no nr num number row unnamed")
_DATES = _words("date datetime dob dt timestamp")
_NAME_WORDS = ("name", "names", "naam", "nom", "nombre", "nome", "apellido")
_ENDINGS = ("name", "id", "key", "number", "num", "no", "date")


@dataclass(frozen=True)
class Heading:
    """A column's name, as words in lower case."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, name: str) -> "Heading":
        """'CLIENTNUM', 'clientNum' and 'client_num' are the same two words."""
        return cls(tuple(part for word in _WORD.findall(name) for part in _parts(word.lower())))

    @property
    def is_of_a_thing(self) -> bool:
        """The last telling word decides: a 'branch_manager' is a person, and a 'customer_branch' is
        not."""
        telling = [word for word in self.words if word in _THINGS or word in _PEOPLE]
        return bool(telling) and telling[-1] in _THINGS

    @property
    def is_of_a_person(self) -> bool:
        """As 'borrower' and 'first' are.

        The column may hold their names, or something about them.
        """
        telling = _PEOPLE | (_PARTS_OF_NAMES - {"f", "l", "m"})
        return not self.is_of_a_thing and bool(self.words) and self.words[-1] in telling

    @property
    def is_only_a_person(self) -> bool:
        """As 'subject' is, and 'age_of_driver' is not."""
        return self.is_of_a_person and len(self.words) == 1

    @property
    def is_a_name(self) -> bool:
        return not self.is_of_a_thing and any(word.endswith(_NAME_WORDS) for word in self.words)

    @property
    def is_a_persons_name(self) -> bool:
        return self.is_a_name and not (_PEOPLE | _PARTS_OF_NAMES).isdisjoint(self.words)

    @property
    def is_a_contact(self) -> bool:
        return not self.is_of_a_thing and not _CONTACTS.isdisjoint(self.words)

    @property
    def is_a_key(self) -> bool:
        return bool(self.words) and (
            self.words[-1] in _KEYS or self.words[0] == "id" or self.is_a_persons_key
        )

    @property
    def is_a_persons_key(self) -> bool:
        """'customer_no', 'case_id', or a bare 'id'."""
        if len(self.words) == 1:
            return self.words[0] in _KEYS
        return (
            len(self.words) > 1
            and self.words[-2] in _PEOPLE | _CASES
            and self.words[-1] in _KEYS | _NUMBERINGS
        )

    @property
    def is_a_persons_id(self) -> bool:
        """Unlike 'customer_index' or 'claim_num', such a heading is never that of a score or a
        count."""
        return self.is_a_persons_key and self.words[-1] in _KEYS

    @property
    def may_be_a_key(self) -> bool:
        return (
            self.is_a_key
            or self.is_only_a_person
            or (bool(self.words) and self.words[-1] in _NUMBERINGS)
        )

    @property
    def is_a_code(self) -> bool:
        return bool(self.words) and self.words[-1] in _CODED

    @property
    def is_a_date(self) -> bool:
        return not _DATES.isdisjoint(self.words)

    def resembles(self, other: "Heading") -> bool:
        """Whether it is the other but for a number, as 'arrest2' is 'arrest1', or has most of its
        several words."""
        shared = set(self.words) & set(other.words)
        return bool(shared) and (
            self.words == other.words or len(shared) > max(1, len(set(other.words)) / 2)
        )


def likeness_to_outcome(target: str, names: Sequence[str]) -> dict[str, Likeness]:
    """How each heading is related to the outcome's.

    A stem that many columns have, as in V1 to V30, says nothing.
    """
    outcome, headings = Heading.of(target), {name: Heading.of(name) for name in names}
    uses = Counter(word for heading in headings.values() for word in set(heading.words))
    telling = {
        word
        for word in outcome.words
        if uses[word] <= _MAX_RELATED and uses[word] < max(len(names), 2)
    }
    likenesses: dict[str, Likeness] = dict.fromkeys(names, "none")
    for name, heading in headings.items():
        if not telling.isdisjoint(heading.words):
            likenesses[name] = "close" if heading.resembles(outcome) else "a word"
    return likenesses


def _parts(word: str) -> tuple[str, ...]:
    """A word is split only after a known one, so that 'paid' holds no 'id'."""
    for ending in _ENDINGS:
        start = word.removesuffix(ending)
        own_starts = _PARTS_OF_NAMES if ending == "name" else {"birth", "row"}
        if start != word and start in _PEOPLE | _THINGS | _CASES | own_starts:
            return start, ending
    return (word,)
