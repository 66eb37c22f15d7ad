"""Finding actors and malware by name: those that the graph has, and new ones that the text says are such."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from threatloom.extract.document import ACTORS, SOFTWARE, Document, Mention, Sentence
from threatloom.extract.english import is_everyday, is_rare
from threatloom.extract.lexicon import Lexicon
from threatloom.graph.fusion.profiles import ATTACK_ID
from threatloom.graph.lookup import Node
from threatloom.ontology.ids import named_id
from threatloom.ontology.names import fold

MALWARE_WORDS = (
    r"(?:malware|ransomware|backdoor|trojan|(?:info(?:rmation)? ?)?stealer|loader|downloader|dropper|implant|botnet|"
    r"worm|wiper|rootkit|spyware|RAT|web ?shell)"
)
_SOFTWARE_WORDS = rf"(?:{MALWARE_WORDS}|tool(?:set|kit)?|module|framework|payload|beacon)"
_ACTOR_WORDS = r"(?:(?:threat |hacking |espionage )?(?:group|actor)|APT|gang|cluster)"
_NAMING = r"(?:named|called|dubbed|known as|tracked as|(?:that |which )?we (?:call|named|track as))"
_INTRODUCING = rf"s?,? (?:{_NAMING}|such as|like|including) +[\"“]?$"
_CUES = [
    (
        kinds,
        re.compile(f"(?i){noun}{_INTRODUCING}"),
        re.compile(rf"(?i)(?: +v?[\d.]+|, an?(?: [\w-]+){{0,2}}?)? +{noun}s?\b"),
    )
    for kinds, noun in ((SOFTWARE, _SOFTWARE_WORDS), (ACTORS, _ACTOR_WORDS))
]
_NAME = r"[A-Z][A-Za-z0-9]{3,24}"
_IS_NAMED = rf",? {_NAMING} +[\"“]?({_NAME}(?: {_NAME})?)\b(?![.-]\w)"
# A kind, whether the word may only describe (as in "Android malware"), and the pattern.
_NEW = [
    ("malware", True, re.compile(rf"(?<![\w./\\-])({_NAME}) +{MALWARE_WORDS}\b(?! (?:analy|research|protect|scan))")),
    ("malware", False, re.compile(rf"\b{MALWARE_WORDS}(?: family| strain)?{_IS_NAMED}")),
    ("actor", False, re.compile(rf"\b{_ACTOR_WORDS}{_IS_NAMED}")),
    ("actor", False, re.compile(r"\b((?:APT|FIN)\d{1,3}|UNC\d{3,5}|TA\d{3}|(?:Storm|DEV|UAC|UAT)-\d{4})\b(?!-\w)")),
]
_PLATFORM = re.compile(
    r"(?i)(?:android|linux|windows|macos|ipados|powershell|(?:java|vb|j)script|golang|nodejs|esxi|uefi|win\d+)$"
)
_WORD = re.compile(r"[^\W_]+")
_DETECTION = re.compile(r"\b(?:Win(?:32|64)|MSIL|Linux|OSX|Android)/$")
"""How an antivirus product's name for malware starts."""
_IN_A_PATH = re.compile(r"[\\%$]$|\w\.$")
_NO_NAME_BEFORE = re.compile(r"\.[a-z]{2,4}\b|\\|(?i:-(?:themed|like|style)\b)")
_AFTER_A_NAME = re.compile(r"\b(?!The )[A-Z][a-z]+ $")
"""As in "Apache Spark" and "Google Play"."""
_WIELDING = re.compile(r"\b(?:us(?:e[sd]?|ing)|(?:deploy|dropp?|install)(?:s|ed|ing)?) $")
_JOINTS = (" ", "-", "_", ".", "@")
_MAX_WORDS = 5


class _Seen(NamedTuple):
    sentence: Sentence
    mention: Mention
    key: str
    cue: tuple[str, ...]


def find_names(lexicon: Lexicon, document: Document) -> Document:
    sentences = [each for each in document.sentences if each.role != "code"]
    sentences += [document.title] if document.title and document.title not in sentences else []
    new = _new_names(lexicon, sentences)
    seen = [each for sentence in sentences for each in _seen(lexicon, new, sentence)]
    # An everyday word is a name throughout a report that once shows it to be one, as "the Anchor toolset" does.
    vouched: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for each in seen:
        if each.cue and _stands_out(each, lexicon):
            vouched[each.mention.name].add(each.cue)
    for sentence, mention, key, cue in seen:
        if key in new:
            mention.kind, mention.id = new[key], named_id(new[key], key)
        else:
            nodes = lexicon.meanings(key, cue) if cue else _without_a_cue(lexicon, key, vouched.get(mention.name, ()))
            is_well_known = any(ATTACK_ID.fullmatch(node.id) or node.kind == "actor" for node in nodes)
            is_name = _is_distinctive(mention.name, lexicon.spellings[key], is_well_known)
            is_name = is_name and (is_well_known or not lexicon.is_something_else(key))
            is_name = is_name or (is_well_known and _is_wielded(sentence, mention, lexicon.spellings[key]))
            is_surname = is_everyday(mention.name) and not cue and _AFTER_A_NAME.search(sentence.before(mention))
            if not nodes or is_surname or not (is_name or mention.name in vouched):
                continue
            mention.take(nodes)
        sentence.add(mention)
    return document


def _without_a_cue(lexicon: Lexicon, key: str, cues_elsewhere: Collection[tuple[str, ...]]) -> list[Node]:
    """A group's name is ambiguous in a report that also gives it to malware, as happens with Winnti."""
    usual = lexicon.meanings(key, ())
    cued = [node for cue in sorted(cues_elsewhere) for node in lexicon.meanings(key, cue)]
    return list(dict.fromkeys([node for node in usual if node.kind == "actor"] + cued)) or usual


def _new_names(lexicon: Lexicon, sentences: list[Sentence]) -> dict[str, str]:
    """Their kinds, by their keys."""
    new = {}
    for sentence in sentences:
        for kind, may_describe, pattern in _NEW:
            for name in pattern.findall(sentence.text):
                if fold(name) in lexicon.spellings:
                    continue
                is_acronym = name.isupper() and len(name) < 6
                if may_describe and (is_everyday(name) or is_acronym or name.endswith(("ed", "ing"))):
                    continue
                if not may_describe or not lexicon.is_something_else(name):
                    new[fold(name)] = kind
    return new


def _seen(lexicon: Lexicon, new: dict[str, str], sentence: Sentence) -> Iterator[_Seen]:
    """The longest run of words at each place whose letters are a name's, however it is spaced."""
    text = sentence.text
    tokens = list(_WORD.finditer(text))
    done = 0
    for at, first in enumerate(tokens):
        if first.start() < done or not (new or first[0][:3].casefold() in lexicon.starts):
            continue
        key, best = "", None
        for previous, token in zip([None, *tokens[at : at + _MAX_WORDS]], tokens[at : at + _MAX_WORDS], strict=False):
            joint = text[previous.end() : token.start()] if previous else " "
            if joint not in _JOINTS and not (joint.isspace() and token[0].isalpha()):  # a wrapped line's indent
                break
            key += token[0].casefold()
            name = text[first.start() : token.end()]
            if (key in new and name[0].isupper()) or (key in lexicon.spellings and not _is_phrase(name, lexicon)):
                best = key, name
        if best:
            key, name = best
            done = first.start() + len(name)
            mention = Mention(sentence.start + first.start(), sentence.start + done, "", name, None)
            if not is_misplaced(sentence, mention):
                if not _DETECTION.search(sentence.before(mention)):
                    yield _Seen(sentence, mention, key, cue_of(sentence, mention))
                elif "." not in name:  # Win32/Spy.Agent is a class, and no family
                    yield _Seen(sentence, mention, key, SOFTWARE)


def cue_of(sentence: Sentence, mention: Mention) -> tuple[str, ...]:
    """The kinds that the words beside it speak of."""
    before, after = sentence.before(mention), sentence.after(mention)
    return next((kinds for kinds, left, right in _CUES if left.search(before) or right.match(after)), ())


def is_misplaced(sentence: Sentence, mention: Mention) -> bool:
    """Whether it is part of a path or a comparison, or a platform's name."""
    before, after = sentence.before(mention), sentence.after(mention)
    return bool(_IN_A_PATH.search(before) or _NO_NAME_BEFORE.match(after) or _PLATFORM.match(mention.name))


def _is_wielded(sentence: Sentence, mention: Mention, spellings: set[str]) -> bool:
    """As in "APT29 used Sliver", where an everyday word is spelt as the catalogue has it."""
    is_whole = mention.name in spellings and re.match(
        r" ?(?:[.,;]|$)| (?:and|as|for|in|on|to)\b", sentence.after(mention)
    )
    return bool(is_whole and not mention.name.islower() and _WIELDING.search(sentence.before(mention)))


def _is_phrase(name: str, lexicon: Lexicon) -> bool:
    """In "Ryuk ransomware" only the first word is the name, and "in to" is no spelling of a name Into."""
    *first, last = name.split()
    if not first or not last.islower() or not is_everyday(last):
        return False
    return fold("".join(first)) in lexicon.spellings or all(map(is_everyday, first))


def _stands_out(seen: _Seen, lexicon: Lexicon) -> bool:
    """Whether it is written as a name. Headings capitalise every word, and a sentence its first."""
    name, sentence = seen.mention.name, seen.sentence
    if seen.key not in lexicon.spellings or not all(map(is_everyday, name.split())):
        return not name.islower()
    is_a_people = name.endswith(("ian", "ean", "ese", "ish"))  # "Russian malware" is no family
    if is_a_people or sentence.role == "heading" or re.fullmatch(rf"(?i){_SOFTWARE_WORDS}|{_ACTOR_WORDS}", name):
        return False
    is_first = not any(letter.isalpha() for letter in sentence.before(seen.mention).rpartition(":")[2])
    is_mitres = any(ATTACK_ID.fullmatch(node.id) for node in lexicon.meanings(seen.key, seen.cue))
    is_in_a_title = sentence.after(seen.mention).lstrip()[:1].isupper()
    return name[0].isupper() and not is_in_a_title and (is_mitres or not is_first or " " in name)


def _is_distinctive(name: str, spellings: set[str], is_well_known: bool) -> bool:
    """Whether it can only be a name. Thousands of little-known families are called such things as Payment or Proxy."""
    parts = _WORD.findall(name)
    if len(fold(name)) < 4 or fold(name).isdigit():
        return False
    if len(parts) > 1 and all(is_everyday(part) or part.isdigit() or len(part) < 3 for part in parts):
        if "_" in name:
            return is_well_known and not parts[-1].isdigit()
        is_capitalised = all(part[0].isupper() or part.isdigit() for part in parts)
        return is_well_known and is_capitalised and (name in spellings or len(name) > 9 or parts[0].isupper())
    if name.islower():
        return is_well_known and not is_everyday(name) and len(name) > 5
    if name.isupper() and name.isalpha():
        return not is_everyday(name) and ((is_well_known and name in spellings) or len(name) > 5)
    return not is_everyday(name) or not name[1:].islower() or (is_well_known and is_rare(name))  # Lazarus
