"""The states and territories of the USA, whose services want a code or a name."""

from typing import Annotated

from pydantic import AfterValidator

_LISTED = """AL Alabama,AK Alaska,AS American Samoa,AZ Arizona,AR Arkansas,CA California,CO Colorado,
CT Connecticut,DE Delaware,DC District of Columbia,FL Florida,GA Georgia,GU Guam,HI Hawaii,ID Idaho,
IL Illinois,IN Indiana,IA Iowa,KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,
MI Michigan,MN Minnesota,MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,
NJ New Jersey,NM New Mexico,NY New York,NC North Carolina,ND North Dakota,MP Northern Mariana Islands,
OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,PR Puerto Rico,RI Rhode Island,SC South Carolina,
SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VI Virgin Islands,VA Virginia,WA Washington,
WV West Virginia,WI Wisconsin,WY Wyoming"""
STATES = dict(each.strip().split(" ", 1) for each in _LISTED.split(","))


def _code(given: str) -> str:
    """
    >>> _code("la"), _code("New york"), _code("")
    ('LA', 'NY', '')
    """
    for code, name in {"": "", **STATES}.items():
        if given.strip().upper() in (code, name.upper()):
            return code
    raise ValueError("name a state of the USA, such as LA or Louisiana")


State = Annotated[str, AfterValidator(_code)]
