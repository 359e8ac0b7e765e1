"""Build and run a student's source file for a check. docs/programs.md is the instructor's manual.

Start at student_program.py, which is what a check sees. Each of its commands goes through
program_runner.py to program_supervisor.py, in the grader's sandbox or on the student's computer.
"""
