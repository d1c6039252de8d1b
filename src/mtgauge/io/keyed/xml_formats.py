"""The choice of a keyed XML format by its root element."""

from mtgauge.errors import InputError
from mtgauge.io.keyed.android import parse_android
from mtgauge.io.keyed.catalog import Catalog
from mtgauge.io.keyed.tmx import parse_tmx
from mtgauge.io.keyed.xliff import parse_xliff
from mtgauge.io.xml_tree import Element, get_tag


def parse_tree(catalog: Catalog, root: Element, lang: str | None) -> None:
    match get_tag(root):
        case "resources":
            catalog.format = "android"
            parse_android(catalog, root)
        case "xliff":
            catalog.format = "xliff"
            parse_xliff(catalog, root)
        case "tmx":
            catalog.format = "tmx"
            parse_tmx(catalog, root, lang)
        case other:
            raise InputError(
                f"{catalog.log.location} starts with <{other}>. Give Android strings (<resources>), XLIFF, "
                "TMX or a WMT test set (<dataset>), or read it line by line with --input-format text."
            )
