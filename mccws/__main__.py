from mccws.cli import main

main()
