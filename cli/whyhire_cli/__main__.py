from whyhire_cli.main import main

main(prog_name="whyhire")
