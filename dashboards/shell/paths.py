"""Where the pages are that belong to no pipeline. A pipeline's page is at its name."""

EXPLORE, SQL, WORKFLOWS = "/explore", "/sql", "/workflows"
ALERTS, SOURCES, SYSTEM, TEAM = "/alerts", "/sources", "/system", "/team"

# In the order of the navigation.
TITLES = {
    EXPLORE: "Explore",
    SQL: "SQL",
    WORKFLOWS: "Workflows",
    ALERTS: "Alerts",
    SOURCES: "Sources",
    SYSTEM: "System",
    TEAM: "Team",
}
