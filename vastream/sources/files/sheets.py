"""A program that saves a workbook's visible sheets beside it as Arrow files, and prints their names.

The parser holds a sheet as a full grid however few cells are filled, and aborts when that does not fit.
So it runs in a process of its own, whose memory is capped.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

DAMAGED, NO_ROOM = 3, 4


def _cap_memory(most: int) -> None:
    # Windows has no such limits, and a lower one may be in force already.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def _save(file: Path) -> list[str]:
    import fastexcel
    import pyarrow as pa

    names: list[str] = []
    try:
        book = fastexcel.read_excel(file.read_bytes())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width and sheet.height:
                cells = sheet.to_arrow()
                with pa.ipc.new_file(file.with_name(str(len(names))), cells.schema) as saved:
                    saved.write(cells)
                names.append(name)
    except OSError:
        sys.exit(NO_ROOM)
    except MemoryError:
        raise
    # A panic in the parser is no Exception.
    except BaseException:
        sys.exit(DAMAGED)
    return names


if __name__ == "__main__":
    # These would reserve much of the memory that is allowed.
    os.environ.update(OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system")
    _cap_memory(int(sys.argv[2]))
    print(json.dumps(_save(Path(sys.argv[1]))))
