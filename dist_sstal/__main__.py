from dist_sstal.cli import main

main()
