from firststrike.cli import main

main()
