import re

import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.cli.commands import COMMANDS
from dist_sstal.cli.flags import parse


@pytest.mark.parametrize("name", COMMANDS)
def test_the_parser_takes_every_flag_as_help_shows_it(name, capsys):
    main([name, "--help"])
    shown = re.findall(r"^  (?:(-\w), )?--([a-z_0-9]+)( [A-Z])?", capsys.readouterr().out, re.M)
    command = COMMANDS[name]
    bare = ["x"] if command.positional else []
    words = [word for short, long, value in shown for word in (short or f"--{long}", *value[1:])]
    expected = {long: value[1:] or "True" for _, long, value in shown}
    assert parse(command, [*bare, *words]) == (bare, expected)
    assert expected.keys() >= command.parameters.keys() - {command.positional, "keys"}


def test_every_command_is_listed_and_is_a_function(capsys):
    main([])
    listed = re.findall(r"^  (\w+)", capsys.readouterr().out, re.M)
    assert listed == [*COMMANDS] and {*listed} <= {*dist_sstal.__all__}


def test_the_version_is_told(capsys):
    main(["--version"])
    assert re.fullmatch(r"dist-sstal \d+\.\d+\S*\n", capsys.readouterr().out)
