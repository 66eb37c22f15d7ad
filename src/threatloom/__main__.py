from threatloom.cli import program

program()
