"""The readers' advice names the commands' flags. On a page it names the fields of the upload form."""

import re

_FIELDS = {
    "--day-first or --month-first": "“03/04 is”",
    "--decimal-comma or --decimal-point": "“1,234 is”",
    "--text-column": "“Text column”",
    "--time-column": "“Time column”",
    "--station-column": "“Station column”",
    "--attribute-column": "“Parameter column”",
    "--value-column": "“Value column”",
    "--station": "“Station”",
    "--timezone": "“Time zone”",
    "--column": "“Columns”",
    "--unit": "“Units”",
    "--no-data": "“No-data marks”",
}
_FLAG = re.compile(rf"(?:(?P<verb>[Pp])ass )?(?P<flag>{'|'.join(_FIELDS)})(?P<value> (?=[\"\d-]))?")


def for_the_form(advice: str) -> str:
    """
    >>> for_the_form('Pass --day-first or --month-first. If not, pass --unit "Q=UNIT".')
    'Set “03/04 is”. If not, set “Units” to "Q=UNIT".'
    """

    def reworded(found: re.Match[str]) -> str:
        verb = {"P": "Set ", "p": "set "}.get(found["verb"], "")
        return verb + _FIELDS[found["flag"]] + (" to " if found["value"] else "")

    return _FLAG.sub(reworded, advice)
