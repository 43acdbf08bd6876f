"""The US National Weather Service, as api.weather.gov/openapi.json describes it."""

from datetime import datetime

from tests.feeds.serving import Service, as_json

_UNITS = {
    "temperature": "degC",
    "barometricPressure": "Pa",
    "relativeHumidity": "percent",
    "windSpeed": "km_h-1",
    "precipitationLastHour": "mm",
}


class Weather(Service):
    """All of its stations are in Louisiana."""

    def __init__(self, stations=("KMSY",), page=500):
        super().__init__()
        self.observed, self.page = {each: {} for each in stations}, page

    def observe(self, station, time, quality="V", **values):
        quantities = {
            name: {"unitCode": f"wmoUnit:{unit}", "value": values.get(name), "qualityControl": quality}
            for name, unit in _UNITS.items()
        }
        about = {"station": f"{self.origin}/stations/{station}", "timestamp": time.isoformat()}
        self.observed[station] = self.observed[station] | {time: about | quantities}

    def answer(self, request):
        asked = request.query
        if not request.headers.get("User-Agent"):
            return as_json({"title": "Forbidden"}, 403)
        match request.path.split("/")[1:]:
            case ["stations"]:
                ids = (
                    asked["id"].split(",")
                    if "id" in asked
                    else list(self.observed) * (asked["state"] == "LA")
                )
                rows = [
                    {"stationIdentifier": it, "name": f"{it} Airport"} for it in ids if it in self.observed
                ]
            case ["stations", station, "observations"] if station in self.observed:
                start, all_ = datetime.fromisoformat(asked["start"]), self.observed[station]
                rows = [all_[time] for time in sorted(all_, reverse=True) if time >= start]
            case _:
                return as_json({"title": "Not Found", "status": 404}, 404)
        at, limit = int(asked.get("cursor", 0)), min(int(asked["limit"]), self.page)
        point = {"type": "Point", "coordinates": [-90.25, 29.98]}
        features = [{"type": "Feature", "geometry": point, "properties": it} for it in rows[at : at + limit]]
        # Its last page links on too, to an empty one.
        more = {"pagination": {"next": self.link(request, cursor=at + limit)}} if features else {}
        return as_json({"type": "FeatureCollection", "features": features, **more})
