import pytest

from vastream.core.errors import InputError
from vastream.rivers.attributes import ATTRIBUTES

T = "2024-03-01T12:00Z"


@pytest.mark.parametrize(
    ("column", "given", "attribute", "value"),
    [
        ("Temp (°F)", 50, "water_temperature", 10),
        ("Temp, °F (LGR S/N: 10360568, SEN S/N: 10360568)", 212, "water_temperature", 100),
        ("Ch: 1 - Temperature   (°C)", 5, "water_temperature", 5),
        ("Temperature, water, degrees Fahrenheit", 50, "water_temperature", 10),
        ("WaterTempF_Avg", 41, "water_temperature", 5),
        ("water_temperature [K]", 283.15, "water_temperature", 10),
        ("Temp2 (F)", 50, "water_temperature", 10),
        ("Barometer mmHg", 760, "air_pressure", 1013.25),
        ("BP_kPa", 90, "air_pressure", 900),
        ("Depth in ft", 10, "depth", 3.048),
        ("discharge_cfs", 1000, "discharge", 28.316847),
        ("Q [m³ s-1]", -3, "discharge", -3),
        ("Flow (ML/d)", 86.4, "discharge", 1),
        ("Discharge, cubic feet per second (Mean)", 1000, "discharge", 28.316847),
        ("X_00060_00003", 1000, "discharge", 28.316847),
        ("00060_00003", 1000, "discharge", 28.316847),
        ("00010_Mean", 4, "water_temperature", 4),
        ("69928_00011", 50, "water_temperature", 10),
        ("velocity (ft/sec)", 1, "velocity", 0.3048),
        ("pH (std units)", 7, "ph", 7),
        ("Sal psu", 30, "salinity", 30),
        ("DO_mg_L", 9, "oxygen", 9),
        ("NO3-N (µg/L)", 500, "nitrogen", 0.5),
        ("Nitrate (mg/L as NO3)", 62.004, "nitrogen", 14.007),
        ("TP (ug/L)", 30, "phosphorus", 0.03),
        ("Gage height (ft)", 1, "gage_height", 0.3048),
        ("SpCond mS/cm", 0.4, "conductance", 400),
        ("Turbidity NTU", 3, "turbidity", 3),
        ("Rain_in_Tot", 1, "precipitation", 25.4),
        ("rain_in", 1, "precipitation", 25.4),
    ],
)
def test_usual_names_are_attributes_in_the_products_unit(read, column, given, attribute, value):
    got = read(f'time,"{column}"\n{T},{given}\n')
    assert got.rows("attribute", "value", "unit", "source_value") == [
        (attribute, pytest.approx(value), ATTRIBUTES[attribute].unit, given)
    ]


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_the_products_own_names_and_units_are_read_unchanged(read, attribute):
    got = read(f"time,{attribute} ({ATTRIBUTES[attribute].unit})\n{T},1.5\n")
    assert got.rows("attribute", "value") == [(attribute, 1.5)]


@pytest.mark.parametrize(
    "column", ["oxygen (%)", "ODO % sat", "DO_sat", "DO_pct", "DO (% Saturation)", "1_00301"]
)
def test_per_cent_saturation_is_not_oxygen(read, column):
    assert read(f"time,{column}\n{T},95\n").rows("attribute", "value") == [("oxygen_saturation", 95)]


def test_other_measured_columns_keep_their_names_and_other_columns_are_passed_over(read):
    got = read(f"id,time,lat,Battery (V),Air Temp (F),phycocyanin,observer\n1,{T},40,12.5,70,3,Ann\n")
    assert got.rows("attribute", "value", "unit") == [
        ("Battery", 12.5, "V"),
        ("Air Temp", 70, "F"),
        ("phycocyanin", 3, None),
    ]


def test_an_unknown_unit_names_the_column_and_the_flag(read):
    with pytest.raises(InputError, match=r'creek.csv, line 1: "flow \(buckets\)".*--unit.*ft3/s.*--column'):
        read(f"time,flow (buckets)\n{T},1\n")
    with pytest.raises(InputError, match=r'line 3: "flow" is in "buckets"'):
        read(f"time,parameter,value,unit\n{T},ph,7,\n{T},flow,1,buckets\n")
    with pytest.raises(InputError, match='"flow" is in "buckets"'):
        read(f"time,flow\n,buckets\n{T},1\n")


def test_a_columns_unit_can_be_overruled_but_an_attributes_only_fills_gaps(read):
    table = f"time,flow (buckets),Q (m3/s),streamflow\n{T},1000,1000,1000\n"
    assert read(table, units={"discharge": "L/s"})["value"] == [1, 1000, 1]
    assert read(table, units={"flow": "L/s", "Q (m3/s)": "L/s"})["value"] == [1, 1, 1000]


def test_a_column_can_be_given_an_attribute_or_spared_one(read):
    got = read(f"time,Pegel (cm),Temp (F)\n{T},50,70\n", attributes={"Pegel": "gage_height", "Temp": "air"})
    assert got.rows("attribute", "value", "unit") == [("gage_height", 0.5, "m"), ("air", 70, "F")]


@pytest.mark.parametrize(
    "format", [{"units": {"x": "m"}}, {"attributes": {"x": "ph"}}, {"station_column": "x"}]
)
def test_a_flag_that_fits_no_column_is_refused(read, format):
    with pytest.raises(InputError, match='names "x", but no file has such a column'):
        read(f"time,ph\n{T},7\n", **format)


def test_an_assumed_unit_or_zone_is_told(read):
    zone, unit = read("time,flow,ph\n2024-03-01 12:00,5,7\n").notes
    assert "taken as UTC" in zone
    assert '"flow" names no unit, and is taken as m3/s' in unit
    assert read(f"time,flow (cfs),ph\n{T},5,7\n").notes == []


def test_qualifiers_go_with_their_column_or_else_the_whole_row(read):
    assert read(f"time,ph,temp,ph_flag\n{T},7,5,E\n").rows("attribute", "qualifier") == [
        ("ph", "E"),
        ("water_temperature", None),
    ]
    assert read(f"time,ph,flag,temp,flag\n{T},7,1,5,2\n")["qualifier"] == ["1", "2"]
    assert read(f"time,ph,temp,flag\n{T},7,5,P\n")["qualifier"] == ["P", "P"]
