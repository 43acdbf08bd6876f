from vastream.cli.main import main

main()
