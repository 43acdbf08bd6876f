"""The program. Ctrl-C is seen to first, since even the commands take a moment to import."""

import sys

from vastream.cli import interrupts


def main() -> None:
    try:
        interrupts.heed()
        from vastream.cli.main import main as run

        run()
    except BaseException as error:
        # Being stopped is a server's usual end.
        if not interrupts.came() or (isinstance(error, SystemExit) and not error.code):
            raise
        print(interrupts.SAID, file=sys.stderr)
        sys.exit(interrupts.CODE)


if __name__ == "__main__":
    main()
