"""Reading users' XML within stated limits, with no entity expanded."""

from pathlib import Path
from xml.etree.ElementTree import Element

from dist_sstal.errors import UserError

MAX_XML_BYTES = 64 << 20
MAX_DEPTH = 50


def read_xml(path: Path) -> Element:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, iterparse

    if not path.is_file():
        raise UserError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_XML_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_XML_BYTES >> 20} MiB. Split it.")
    depth = 0
    try:
        with path.open("rb") as file:
            for event, element in iterparse(file, ("start", "end"), forbid_dtd=True):
                depth += 1 if event == "start" else -1
                root = element  # the last to end
                if depth > MAX_DEPTH:
                    raise UserError(f"{path} is nested over the limit of {MAX_DEPTH} levels.")
    except DefusedXmlException as error:
        raise UserError(f"{path} has a DOCTYPE, which could define entities. Remove it.") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise UserError(f"{path} is not valid XML: {error}. Mend it there.") from error
    return root
