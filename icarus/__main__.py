from icarus.cli import main

main()
