"""What gauges measure, each in the one unit that vastream keeps it in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    title: str
    unit: str


ATTRIBUTES = {
    "water_temperature": Attribute("Water temperature", "degC"),
    "air_pressure": Attribute("Air pressure", "hPa"),
    "depth": Attribute("Depth", "m"),
    "discharge": Attribute("Discharge", "m3/s"),
    "velocity": Attribute("Velocity", "m/s"),
    "ph": Attribute("pH", "pH"),
    "salinity": Attribute("Salinity", "ppt"),
    "oxygen": Attribute("Dissolved oxygen", "mg/L"),
    "nitrogen": Attribute("Nitrogen", "mg/L"),
    "phosphorus": Attribute("Phosphorus", "mg/L"),
    "gage_height": Attribute("Gage height", "m"),
    "conductance": Attribute("Specific conductance", "uS/cm"),
    "turbidity": Attribute("Turbidity", "FNU"),
    # What fell since the reading before.
    "precipitation": Attribute("Precipitation", "mm"),
}
# How much water there is, best first.
LEVELS = ("discharge", "gage_height", "depth")
