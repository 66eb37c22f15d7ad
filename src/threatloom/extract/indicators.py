"""Hashes and addresses that a report presents as an attacker's. They are only ever text: nothing here fetches one."""

import ipaddress
import re
from collections.abc import Iterator

from threatloom.extract.document import Document, Mention, Sentence
from threatloom.ontology.indicators import AT, DOT, indicator_id, refang

_DOT = rf"(?:\.|{DOT})"
_HOST = rf"(?:[a-z0-9][a-z0-9_-]{{0,62}}{_DOT}){{1,8}}[a-z]{{2,24}}"
_IP = rf"(?:\d{{1,3}}{_DOT}){{3}}\d{{1,3}}"
_PATH = r"""(?::\d{1,5})?(?:[/?][^\s<>"“”|]*)?"""
_INDICATOR = re.compile(
    rf"""(?<![\w.@\\/%\]-])(?:
        (?P<url>(?:h[tx]{{2}}ps?|f[tx]p)(?:://|\[:\]//|\[://\])(?:{_HOST}|{_IP}){_PATH}
            |(?:{_HOST}|{_IP})(?=/[a-z_.]){_PATH})
        |(?P<email>[\w.+-]{{1,64}}(?:@|{AT}){_HOST})|(?P<domain>{_HOST})|(?P<ip>{_IP})
        |(?P<ip6>(?:[0-9a-f]{{0,4}}(?::|\[:\])){{3,7}}[0-9a-f]{{1,4}})
        |(?P<hash>[0-9a-f]{{64}}|[0-9a-f]{{40}}|[0-9a-f]{{32}})
    )(?![\w@-]|{_DOT}\w)""",
    re.IGNORECASE | re.VERBOSE,
)
# Without defanging, only these endings tell a domain from a file or a name in code. Others are too often both.
_USUAL_END = re.compile(
    r"\.(?:com|net|org|info|biz|xyz|top|site|online|club|shop|store|live|tech|space|website|cloud|icu|pro|onion|"
    r"ar|au|be|br|by|ca|cc|cf|ch|cn|co|cz|de|es|eu|fi|fr|ga|gq|hk|il|in|io|ir|it|jp|kp|kr|kz|me|ml|mx|nl|pk|pw|ro|ru|"
    r"se|sg|su|tk|tr|tv|tw|ua|uk|us|vn|ws|za)$"
)
_FILE_END = re.compile(r"\.(?:exe|dll|bat|txt|docx?|xlsx?|pdf|js|vbs|lnk|php|aspx?|dat|bin|tmp|sys|rar)$")
_REPUTABLE = re.compile(
    r"(?:^|[.@/])(?:gov|mil|(?:gov\.\w\w)|(?:google|microsoft|msn|windows|apple|yahoo|github|twitter|virustotal)\.com"
    r"|(?:mitre|wikipedia|w3)\.org)(?:[/:]|$)"
)
_HOSTILE = re.compile(
    r"(?i)\b(?:C2s?|C&C|command.and.control|IOCs?|indicators?|malicious|phishing|payloads?|beacon\w*|exfiltrat\w+|"
    r"(?:connect|communicat|download|resolv|host)(?:e?s|ed|ing)|contact(?:s|ed)|connect to|calls? back|attackers?)\b"
)
_AS_A_VERSION = re.compile(
    r"(?i)(?:\b(?:versions?:?|build|before|prior to)|<=?) ?§|§ (?:and|or) (?:earlier|later|prior)"
)
_LISTING = re.compile(r"(?i)\b(?:domains?|IPs?|IP addresses|URLs?|network|infrastructure|servers?)\b")
_CITING = re.compile(
    r"(?i)\b(?:see|available|blog\w*|(?:more|further) (?:information|details)|contact|tracker|white paper|article|"
    r"IoCs from|references?|resources|sources?|published|advisory|visit|report (?:it|to)|questions|whois|inetnum)\b"
)
_REFERENCES = re.compile(r"(?i)\b(?:references?|resources|contacts?|further reading|notes|sources|acknowledg)")
_INNOCENT = (
    r"\b(?:legitimate|benign|clean|harmless|not malicious|valid,? signed|sinkhole[sd]?|false positives?|"
    r"targeted \w+\.(?:dll|exe))\b"
)
_CALLED_INNOCENT = re.compile(rf"(?i)(?<!\bnot ){_INNOCENT}(?!-looking)")
_DISGUISE = re.compile(r"(?i)\b(?:compromis|imperson|mimic|masquerad|spoof|pos(?:e|ing)|disguis|trojaniz|typosquat)")


def find_indicators(document: Document) -> Document:
    """Every address is marked, so that no later stage finds a name in it. Those that are no indicators have no id."""
    found = [(sentence, *each) for sentence in document.sentences for each in _addresses(sentence)]
    innocent = {refang(mention.name) for sentence, mention, _ in found if _is_called_innocent(sentence, mention)}
    defanged = {refang(mention.name) for _, mention, _ in found if _is_defanged(mention.name)}
    for sentence, mention, shape in found:
        value = refang(mention.name)
        if value not in innocent and (value in defanged or _is_presented(sentence, mention, shape, len(defanged) > 2)):
            mention.kind, mention.id = "indicator", indicator_id(mention.name)
        sentence.add(mention)
    return document


def _addresses(sentence: Sentence) -> Iterator[tuple[Mention, str]]:
    for found in _INDICATOR.finditer(sentence.text):
        written = found[0].rstrip(".,;:!?'")
        while written[-1] in ")]" and written.count(written[-1]) > written.count("(" if written[-1] == ")" else "["):
            written = written[:-1].rstrip(".,;:!?'")
        written = written.removesuffix("[")  # where AsciiDoc's text for a link starts
        start = sentence.start + found.start()
        mention = Mention(start, start + len(written), "address", written, None)
        is_version = found["ip"] and _AS_A_VERSION.search(
            f"{sentence.before(mention, 20)}§{sentence.after(mention, 20)}"
        )
        if _is_well_formed(written, str(found.lastgroup)) and (not is_version or _is_defanged(written)):
            yield mention, str(found.lastgroup)


def _is_well_formed(written: str, shape: str) -> bool:
    value = refang(written)
    if shape in ("ip", "ip6"):
        try:
            return not ipaddress.ip_address(value).is_unspecified
        except ValueError:
            return False
    if shape == "hash":
        return len(set(value)) > 6 and not value.isdigit()
    if "://" in value or shape == "email":
        return True
    host = value.partition("/")[0].partition(":")[0]
    if _is_defanged(written):
        return not _FILE_END.search(host)
    ending = written[: len(host)].rpartition(".")[2]
    return ending.isdigit() or (ending.islower() and bool(_USUAL_END.search(host)))


def _is_defanged(written: str) -> bool:
    return refang(written).lower() != written.lower()


def _has_defanged(sentence: Sentence) -> bool:
    return bool(re.search(DOT, sentence.text))


def _is_called_innocent(sentence: Sentence, mention: Mention) -> bool:
    if sentence.role == "prose" and sentence.text.endswith("."):
        if re.match(rf"(?i)[ ,(]*(?:which )?(?:(?:is|are|was|were) )?(?:an? )?{_INNOCENT}", sentence.after(mention)):
            return not _DISGUISE.search(sentence.after(mention))
        before = sentence.before(mention, 120)
        said = list(_CALLED_INNOCENT.finditer(before))
        return bool(said) and not _DISGUISE.search(before) and not _HOSTILE.search(before[said[-1].end() :])
    about = [sentence, *sentence.leads, *sentence.headings[:1]]
    return any(_CALLED_INNOCENT.search(each.text) and not _DISGUISE.search(each.text) for each in about)


def _is_presented(sentence: Sentence, mention: Mention, shape: str, others_are_defanged: bool) -> bool:
    """Nobody defangs a citation. Any other address needs words around it that make it an attacker's."""
    if shape == "hash":
        return not re.search(r"(?i)\b(?:commit|serial|thumbprint|key|imphash)\b[^|]*$", sentence.before(mention))
    value = refang(mention.name)
    if others_are_defanged and (
        _has_defanged(sentence) or (sentence.role == "prose" and len(sentence.text.split()) > 6)
    ):
        return False
    if sentence.role == "code" or _REPUTABLE.search(value) or _CITING.search(sentence.text.replace(mention.name, "")):
        return False
    if shape == "url" and ("[" in mention.name or sentence.after(mention).startswith("[")):  # an AsciiDoc link
        return False
    if any(_REFERENCES.search(heading.text) for heading in sentence.headings[:1]):
        return False
    if shape in ("ip", "ip6"):
        address = ipaddress.ip_address(value)
        is_own = address.is_loopback or re.match(
            r"10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|169\.254\.|25\d|\d\.\d\.", value
        )
        if is_own or re.search(
            r"(?i)\b(?:versions?|v|build|before|through|release|to version)\W*$", sentence.before(mention)
        ):
            return False
    rest = _INDICATOR.sub("", sentence.text)
    if _HOSTILE.search(
        rest if sentence.role == "row" else f"{sentence.before(mention, 120)} {sentence.after(mention, 40)}"
    ):
        return True
    if sentence.role != "row" and len(rest.split()) > 5:
        return False
    around = [each.text for each in (*sentence.leads, *sentence.headings[:2])]
    if shape != "ip" and any(_CITING.search(each.text) for each in sentence.leads[:1]):
        return False
    return not around or any(_HOSTILE.search(text) or (shape != "url" and _LISTING.search(text)) for text in around)
