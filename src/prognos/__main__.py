from prognos.cli import program

program()
