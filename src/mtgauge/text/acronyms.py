"""Acronyms that are spelled letter by letter in a Brahmic script, such as एन. जी. ओ. for NGO."""

import re

# The names of the Latin letters in Devanagari. The other scripts' Unicode blocks have the same layout.
_LETTER_NAME = (
    "[एऎ](?:[फचलमनस]़?|क्स|ह्|य्च)?|[बसडजपटवभशझ][िी]|[जकझ][ेॆ]|[ईइओऒऐ]|आ[ईइयर]|क्य[ूु]|कि[उय][ूु]?|य[ूु]|इउ|वा[ईइय]|व[ैि]"
    "|[जझस़]{1,2}[ेॆ]ड|ड[बप]्ल्?ि?य[ूु]"
)
_DEVANAGARI_BLOCK = range(0x900, 0x980)
_BLOCK_OFFSETS = range(0, 0xD80 - 0x900, 0x80)
# Forms that have no counterpart in the layout: Malayalam chillus and anusvara, Gurmukhi ai, Tamil aytham.
_OTHER_NAMES = "എ[ൻൽം]|ആർ|ਐੱ?[ਨਮਸਲਫਚ]਼?|எஃப்"


def build_acronym_pattern() -> re.Pattern[str]:
    """Return a pattern for two or more letter names with a full stop between each two."""
    tables = ({point: point + offset for point in _DEVANAGARI_BLOCK} for offset in _BLOCK_OFFSETS)
    names = [f"(?:{_LETTER_NAME})्?".translate(table) for table in tables]
    name, letter = f"(?:{'|'.join(names)}|{_OTHER_NAMES})", "[\u0900-\u0963\u0980-\u0d7f]"
    # Spacing must be uniform, or a particle after the acronym would be taken for one more letter.
    return re.compile(rf"(?<!{letter}){name}[.॰]( ?)(?:{name}[.॰]\1)*{name}(?:[.॰]|(?!{letter}))")
