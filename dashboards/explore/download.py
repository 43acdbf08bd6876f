"""The rows of a view, as CSV."""

from itertools import chain, islice

import duckdb
from flask import Blueprint, Response, request
from werkzeug.utils import secure_filename

from dashboards.explore.address import lineage_of
from dashboards.shell.access import VIEWER, needs
from dashboards.shell.downloads import as_download
from vastream.core.errors import VastreamError
from vastream.sql.errors import explained
from vastream.tasks.explore.view import View
from vastream.tasks.tables import current_table

PATH = "/explore/rows.csv"

routes = Blueprint("explore-download", __name__)


@routes.get(PATH)
@needs(VIEWER)
def _rows() -> Response:
    try:
        lineage = lineage_of(request.args.to_dict())
        pieces = View.of(current_table(lineage.table), lineage).as_csv()
        # What fails mostly does so at once, while it can still be told.
        first = list(islice(pieces, 2))
    except (VastreamError, duckdb.Error) as error:
        said = explained(error) if isinstance(error, duckdb.Error) else error
        return Response(str(said), 400, mimetype="text/plain")
    return as_download(secure_filename(lineage.table), chain(first, pieces))
