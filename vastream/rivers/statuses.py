"""What a station can be, and the features that tell."""

from dataclasses import dataclass

# Worst first.
STATUSES = ("flood", "faulty", "eutrophic", "normal")


@dataclass(frozen=True)
class Feature:
    title: str
    meaning: str


# Each is about 0 at a calm station, 1 where it is notable, and at most 2.
FEATURES = {
    "failed": Feature("Failed check", "a reading failed the range or flat-line test"),
    "jumped": Feature("Recent jump", "a jump in the last hour that no storm explains"),
    "stuck": Feature("Stuck sensor", "how unlikely the longest run of one value is"),
    "late": Feature("Late sensor", "a sensor has missed a reading"),
    "silent": Feature("Silent sensor", "a sensor has missed several readings, and two hours"),
    "odd_sensor": Feature("One odd sensor", "one sensor is off its forecasts while the others are on theirs"),
    "very_odd_sensor": Feature("One very odd sensor", "the same, from a higher bar"),
    "unsettled": Feature("Many odd sensors", "several sensors are off their forecasts together"),
    "raised_water": Feature("Raised water", "the flow above base flow; 2 when it has doubled"),
    "high_water": Feature("High water", "the flow from 1.6 to 2.5 times base flow; 1 when it has doubled"),
    "upstream_water": Feature("Water upstream", "the highest rise at the next stations upstream"),
    "downstream_water": Feature("Water downstream", "the rise at the next station downstream"),
    "rain": Feature("Rain", "the most rain of the last 12 hours at or near the station; 1 is 25 mm"),
    "phosphorus_level": Feature("Phosphorus level", "0 at 0.05 mg/L, and 1 more for each doubling"),
    "nitrogen_level": Feature("Nitrogen level", "0 at 1 mg/L, and 1 more for each doubling"),
    "nutrient_rise": Feature("Nutrient rise", "nitrogen and phosphorus above their base; 1 when doubled"),
    "oxygen_swing": Feature("Oxygen swing", "the last day's range of oxygen; 1 is 4 mg/L"),
    "ph_rise": Feature("pH rise", "pH above its base; 1 is half a unit"),
    "upstream_nutrients": Feature(
        "Nutrients upstream", "the highest nutrient rise at the next stations upstream"
    ),
}
