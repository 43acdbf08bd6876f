import json

import pytest

from vastream.core.errors import InputError
from vastream.core.records import STATIONS
from vastream.sources.readings import read_stations

FEATURE = {
    "id": "USGS-0101",
    "geometry": {"type": "Point", "coordinates": [-80.5, 40.25]},
    "properties": {"agency_code": "USGS", "monitoring_location_name": "Mill Run"},
}


@pytest.fixture
def stations(tmp_path):
    def stations(text):
        (tmp_path / "sites").write_text(text, encoding="utf-8")
        found = read_stations(tmp_path / "sites")
        assert found.schema == STATIONS
        return found.rows()

    return stations


@pytest.mark.parametrize(
    "text",
    [
        "Our sites\nID;Name;Latitude (°N);Longitude\n0101;Mill Run;40,25;80°30' W\n",
        "# USGS\nagency_cd\tsite_no\tstation_nm\tlat_va\tdec_lat_va\tdec_long_va\n"
        + "5s\t15s\t50s\t16s\t16s\t16s\n"
        + "USGS\t0101\tMill Run\t401500\t40.25\t-80.5\n" * 2,
        json.dumps({"type": "FeatureCollection", "features": [FEATURE]}),
    ],
)
def test_a_station_is_the_same_in_every_kind_of_list(stations, text):
    assert stations(text) == [("0101", "Mill Run", 40.25, -80.5, None)]


def test_only_the_id_is_needed(stations):
    assert stations("station,downstream\nA,USGS-02\n02,NA\n") == [
        ("A", None, None, None, "02"),
        ("02", None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no stations"),
        ("station,lat,lon\n", "lists no stations"),
        ("lat,lon\n1,2\n", "line 1: no station column among lat, lon"),
        ("station,lat,lon\nA,1,2\n,1,2\n", "line 3: no station"),
        ("station,lat,lon\nA,-111,41\n", "line 2: unreadable latitude: A,-111,41"),
        ("station,lat,lon\nA,1,2,3\n", "line 2: more cells"),
    ],
)
def test_a_bad_list_names_the_line(stations, text, message):
    with pytest.raises(InputError, match=message):
        stations(text)
