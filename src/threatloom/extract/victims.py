"""Countries and sectors, which the graph's feeds have no nodes for."""

import re

from threatloom.extract.document import Document, Mention
from threatloom.ontology.ids import named_id
from threatloom.ontology.names import fold

# Each entry's first spelling is its name. Chad, Georgia and Jordan are too often something else.
_COUNTRIES = """
Afghanistan/Afghan, Albania/Albanian, Algeria, Argentina, Armenia/Armenian, Australia/Australian, Austria/Austrian,
Azerbaijan, Bahrain, Bangladesh, Belarus/Belarusian, Belgium/Belgian, Bolivia, Brazil/Brazilian, Bulgaria, Cambodia,
Canada/Canadian, Chile, China/Chinese, Colombia/Colombian, Costa Rica, Croatia, Cuba, Cyprus, Czechia/Czech Republic,
Denmark/Danish, Ecuador, Egypt/Egyptian, Estonia, Ethiopia, Finland/Finnish, France/French, Germany/German, Greece,
Hong Kong, Hungary, India/Indian, Indonesia/Indonesian, Iran/Iranian, Iraq/Iraqi, Ireland, Israel/Israeli,
Italy/Italian, Japan/Japanese, Kazakhstan, Kenya, Kuwait, Kyrgyzstan, Laos, Latvia, Lebanon, Libya, Lithuania,
Luxembourg, Malaysia/Malaysian, Mexico/Mexican, Moldova, Mongolia/Mongolian, Montenegro, Morocco, Myanmar, Nepal,
Netherlands/Dutch, New Zealand, Nigeria, North Korea/North Korean, Norway/Norwegian, Oman, Pakistan/Pakistani,
Palestine/Palestinian, Peru, Philippines, Poland/Polish, Portugal, Qatar, Romania/Romanian, Russia/Russian,
Saudi Arabia/Saudi, Serbia, Singapore, Slovakia, Slovenia, South Africa, South Korea/South Korean, Spain/Spanish,
Sri Lanka, Sudan, Sweden/Swedish, Switzerland/Swiss, Syria/Syrian, Taiwan/Taiwanese, Tajikistan, Thailand/Thai, Tunisia,
Turkey/Türkiye/Turkish, Turkmenistan, Ukraine/Ukrainian, United Arab Emirates/UAE, United Kingdom/UK/U.K./British,
United States/US/U.S./USA, Uzbekistan, Venezuela, Vietnam/Viet Nam/Vietnamese, Yemen, Africa, Asia, Central Asia,
Southeast Asia, Europe/European, Latin America, Middle East, North America"""
_SECTORS = """
aerospace/aviation/airlines, agriculture, automotive, chemical, defense/defence/military, education/universities,
energy/oil and gas/utilities, finance/financial/banking/banks, gaming, government/governments/governmental/ministries,
healthcare/health care/hospitals/public health, hospitality/hotels, insurance, legal/law firms, manufacturing, maritime,
media, pharmaceutical, retail/retailers, technology, telecommunications/telecom/telecoms,
transportation/transport/logistics, water"""
_BODIES = re.compile("airlines|banks|governments|hospitals|hotels|law firms|ministries|retailers|telecoms|universities")
_OF_A_SECTOR = re.compile(
    r"(?i)(?:,? (?:and |or )?[\w()]+){0,5}? (?:sectors?|industr(?:y|ies)|organi[sz]ations|companies|firms|entities|"
    r"agencies|institutions|providers|contractors)\b"
)
_OF_A_LANGUAGE = re.compile(r"[- ](?:language|speak)|-")


def _names(listing: str) -> dict[str, str]:
    return {each: entry.split("/")[0] for entry in re.split(r",\s+", listing.strip()) for each in entry.split("/")}


_NAMES = _names(_COUNTRIES) | _names(_SECTORS)
_VICTIM = re.compile(
    r"(?<![\w.])(?:(?P<location>{})|(?P<sector>(?i:{})))(?!\w)".format(
        *("|".join(map(re.escape, sorted(_names(each), key=len, reverse=True))) for each in (_COUNTRIES, _SECTORS))
    )
)


def find_victims(document: Document) -> Document:
    for sentence in document.sentences:
        for found in _VICTIM.finditer(sentence.text) if sentence.role != "code" else ():
            kind, written = str(found.lastgroup), found[0] if found["location"] else found[0].lower()
            if (
                kind == "sector"
                and not _BODIES.fullmatch(written)
                and not _OF_A_SECTOR.match(sentence.text, found.end())
            ):
                continue
            if written in _NAMES and not _OF_A_LANGUAGE.match(sentence.text, found.end()):
                node = named_id(kind, fold(_NAMES[written]))
                sentence.add(
                    Mention(sentence.start + found.start(), sentence.start + found.end(), kind, found[0], node)
                )
    return document


def usual_name(mention: Mention) -> str:
    """A node is called Ukraine though the text has "Ukrainian"."""
    if mention.kind not in ("location", "sector"):
        return mention.name
    return _NAMES.get(mention.name) or _NAMES.get(mention.name.lower(), mention.name)
