from turnlens.cli import main

main(prog_name="turnlens")
